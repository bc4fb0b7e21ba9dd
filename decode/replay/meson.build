rectrace_sources += files('links.c', 'lookahead.c', 'parallel.c', 'replay.c', 'scan.c', 'steps.c',
                          'values.c', 'walk.c')
