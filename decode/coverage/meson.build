library_sources += files('coverage.c', 'line_trace.c', 'planned.c', 'variants.c')
