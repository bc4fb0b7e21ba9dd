librec_sources += files('configure.c', 'lifecycle.c', 'recorder.c')
