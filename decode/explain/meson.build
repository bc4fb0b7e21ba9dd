library_sources += files('explain.c', 'handoffs.c', 'verdicts.c')
