librec_sources += files('apply.c', 'cost.c', 'mute.c')
