common_sources += files('block.c', 'marks.c', 'packer.c', 'schema.c')
