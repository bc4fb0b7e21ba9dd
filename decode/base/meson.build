library_sources += files('escape.c', 'home.c', 'pairs.c', 'pool.c', 'sentences.c', 'shell.c',
                         'suggest.c', 'units.c')
