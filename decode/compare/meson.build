rectrace_sources += files('align.c', 'gdb.c', 'keys.c', 'pairing.c', 'rejoin.c', 'tokens.c')
