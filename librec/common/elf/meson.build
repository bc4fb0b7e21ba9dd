common_sources += files('elf.c', 'loader.c', 'symtab.c')
