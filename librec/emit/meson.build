librec_sources += files('always_timed.c', 'call.c', 'emit.c', 'put.c', 'to_ring.c', 'values.c')
