librec_sources += files('gate.c', 'message.c', 'recording.c', 'registry.c')
