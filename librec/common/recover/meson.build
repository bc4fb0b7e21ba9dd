common_sources += files('append.c', 'orphans.c', 'read_rings.c', 'retain.c')
