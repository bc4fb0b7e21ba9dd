library_sources += files('checks.c', 'contention.c', 'counters.c', 'coverage.c', 'explain.c',
                         'frame_times.c', 'handoffs.c', 'held_locks.c', 'histogram.c',
                         'instances.c', 'inverted.c', 'line_trace.c', 'locks.c', 'logical_tree.c',
                         'memory.c',
                         'paths.c', 'paths_tree.c', 'planned.c', 'profile.c', 'sections.c',
                         'source_text.c', 'stacks.c', 'variants.c', 'verdicts.c')
