library_sources += files('checks.c', 'held_locks.c', 'histogram.c', 'instances.c', 'inverted.c',
                         'locks.c', 'logical_tree.c', 'paths.c', 'paths_tree.c', 'profile.c',
                         'source_text.c', 'stacks.c')
