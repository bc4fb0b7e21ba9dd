common_sources += files('path.c')
