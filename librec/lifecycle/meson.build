librec_sources += files('attached.c', 'configure.c', 'lifecycle.c', 'recorder.c', 'requests.c')
