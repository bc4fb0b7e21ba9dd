librec_sources += is_x86_64 ? files('client.c', 'divert.c', 'divert.S', 'exec.c',
                                    'instrument.c', 'lock_names.c', 'locks.c') : []
