rectrace_sources += files('agent.c', 'args.c', 'cache.c', 'choice.c', 'obstacle.c', 'server.c')
