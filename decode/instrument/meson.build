rectrace_sources += files('agent.c', 'args.c', 'args_names.c', 'cache.c', 'choice.c', 'obstacle.c', 'server.c')
