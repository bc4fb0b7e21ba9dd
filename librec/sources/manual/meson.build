librec_sources += files('link.c', 'mark.c', 'remote.c', 'site.c', 'span.c', 'task.c')
