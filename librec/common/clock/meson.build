common_sources += files('clock.c', 'timescale.c')
