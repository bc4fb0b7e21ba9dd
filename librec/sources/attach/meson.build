librec_sources += is_x86_64 ? files('earlier.c', 'session.c') : []
librec_sources += files('entry.c')
