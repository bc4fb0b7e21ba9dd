rectrace_sources += files('agent.c', 'cache.c', 'choice.c', 'obstacle.c', 'server.c')
