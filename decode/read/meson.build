library_sources += files('changes.c', 'debug_info.c', 'entries.c', 'family.c', 'input.c', 'load.c',
                         'names.c', 'open.c', 'plans.c', 'refuge.c', 'rotated.c', 'run.c',
                         'shorten.c', 'spelling.c', 'titles.c')
