rectrace_sources += files('align.c', 'diff.c', 'gdb.c', 'keys.c', 'moves.c',
                          'pairing.c', 'rejoin.c', 'show.c', 'show_json.c', 'stats.c')
