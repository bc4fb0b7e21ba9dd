rectrace_sources += files('escape.c', 'home.c', 'sentences.c', 'shell.c', 'suggest.c', 'units.c')
