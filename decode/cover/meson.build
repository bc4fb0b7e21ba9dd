rectrace_sources += files('cover.c', 'coverage.c', 'lcov.c', 'summary.c')
