librec_sources += files('backend.c', 'sites.c')
