librec_sources += files('attached.c', 'configure.c', 'kin.c', 'lifecycle.c', 'recorder.c', 'requests.c')
