common_sources += files('bytes.c', 'crc.c', 'file.c', 'hash.c', 'sparse.c')
