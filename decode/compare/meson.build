library_sources += files('align.c', 'gdb.c', 'keys.c', 'location.c', 'pairing.c', 'rejoin.c',
                         'stats.c', 'tokens.c')
