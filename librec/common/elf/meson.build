common_sources += files('elf.c', 'loader.c', 'mangling.c', 'mangling_grammar.c', 'rust.c',
                        'symtab.c')
