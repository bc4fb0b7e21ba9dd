library_sources += files('caveats.c', 'extent.c', 'measure.c', 'name_pattern.c', 'name_text.c',
                         'notices.c',
                         'omissions.c', 'query.c', 'select.c', 'skipped.c', 'span_id.c',
                         'threshold.c', 'where.c')
