librec_sources += files('adapt.c', 'apply.c', 'cost.c', 'mute.c')
