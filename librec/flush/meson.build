librec_sources += files('consumer.c', 'flight.c', 'flusher.c', 'idle_threads.c', 'output.c',
                        'requests.c', 'rounds.c', 'sink.c', 'snapshot.c', 'trigger.c', 'workers.c')
