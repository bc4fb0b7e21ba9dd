common_sources += files('mapping.c', 'region.c', 'store.c')
