common_sources += files('elf.c', 'symtab.c')
