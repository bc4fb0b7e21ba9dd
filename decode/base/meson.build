rectrace_sources += files('sentences.c', 'shell.c')
