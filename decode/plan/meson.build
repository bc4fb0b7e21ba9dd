library_sources += files('binary.c', 'diversions.c', 'functions.c', 'imports.c', 'loads.c', 'op.c',
                         'planner.c', 'survey.c', 'tables.c', 'trampolines.c', 'unwind.c',
                         'ways_in.c', 'windows.c')
