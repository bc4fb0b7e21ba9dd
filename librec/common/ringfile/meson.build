common_sources += files('mapping.c', 'store.c')
