rectrace_sources += files('json.c', 'labels.c', 'marks.c', 'message.c', 'out.c', 'spool.c',
                          'table.c')
