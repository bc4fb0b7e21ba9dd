rectrace_sources += files('export.c', 'folded.c', 'proto.c')
