librec_sources += files('call.c', 'deferred.c', 'emit.c', 'put.c', 'to_ring.c')
