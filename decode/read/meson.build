library_sources += files('debug_info.c', 'entries.c', 'load.c', 'names.c', 'open.c', 'run.c',
                         'titles.c')
