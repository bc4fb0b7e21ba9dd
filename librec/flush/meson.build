librec_sources += files('children.c', 'chores.c', 'consumer.c', 'flight.c', 'flusher.c', 'heritage.c',
                        'idle_threads.c', 'output.c', 'requests.c', 'rotation.c', 'rounds.c', 'sink.c',
                        'snapshot.c', 'trigger.c', 'watch.c', 'workers.c')
