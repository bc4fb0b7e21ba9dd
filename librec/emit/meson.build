librec_sources += files('call.c', 'emit.c', 'put.c', 'to_ring.c')
