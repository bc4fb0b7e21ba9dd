histogram_sources = files('histogram.c')

rectrace_sources += histogram_sources
rectrace_sources += files('calls.c', 'dump.c', 'info.c', 'paths.c', 'profile.c', 'report.c',
                          'stacks.c', 'tree.c')
rectrace_sources += files('checks.c', 'contention.c', 'counters.c', 'during.c', 'explain.c',
                          'frames.c', 'instances.c', 'descent.c', 'locks.c', 'memory.c',
                          'doubts.c', 'sections.c', 'slowest.c', 'source_text.c', 'trail.c',
                          'errands.c')
