librec_sources += files('gate.c', 'message.c', 'rcu.c', 'recording.c', 'registry.c')
