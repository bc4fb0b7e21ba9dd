common_sources += files('filter.c', 'settings.c', 'triggers.c', 'words.c')
