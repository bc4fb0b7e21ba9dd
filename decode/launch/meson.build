rectrace_sources += files('child.c', 'finish.c', 'record.c', 'recover.c')
