librec_sources += files('apply.c', 'mute.c')
