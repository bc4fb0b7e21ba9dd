library_sources += files('absences.c', 'link_order.c', 'links.c', 'lookahead.c', 'marks.c', 'parallel.c',
                         'replay.c', 'scan.c', 'spread.c', 'steps.c', 'values.c', 'walk.c')
