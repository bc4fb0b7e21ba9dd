histogram_sources = files('histogram.c')

rectrace_sources += histogram_sources
rectrace_sources += files('calls.c', 'dump.c', 'info.c', 'paths.c', 'profile.c', 'report.c',
                          'stacks.c', 'tree.c')
