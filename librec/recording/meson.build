librec_sources += files('gate.c', 'message.c', 'meter.c', 'rcu.c', 'recording.c', 'registry.c',
                        'strings.c')
