common_sources += files('bytes.c', 'file.c', 'hash.c', 'sparse.c')
