common_sources += files('names.c', 'occupant.c', 'path.c')
