rectrace_sources += files('export.c', 'folded.c')
