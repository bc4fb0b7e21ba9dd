library_sources += files('planner.c')
