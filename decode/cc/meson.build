rectrace_sources += files('cc.c', 'command_line.c', 'conflicts.c', 'naked.c')
