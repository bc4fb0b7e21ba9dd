library_sources += files('align.c', 'common_ground.c', 'gdb.c', 'keys.c', 'location.c',
                         'pairing.c', 'rejoin.c', 'stats.c', 'tokens.c', 'values.c')
