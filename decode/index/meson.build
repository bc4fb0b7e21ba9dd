library_sources += files('cells.c', 'find.c', 'index.c', 'leaf.c', 'store.c', 'window.c')
