rectrace_sources += files('shell.c')
