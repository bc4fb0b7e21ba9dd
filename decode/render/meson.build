rectrace_sources += files('causes.c', 'firings.c', 'json.c', 'labels.c', 'marks.c', 'message.c', 'out.c',
                          'results.c', 'rule_hints.c', 'split.c', 'spool.c', 'table.c')
