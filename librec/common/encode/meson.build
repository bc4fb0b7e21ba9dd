common_sources += files('avx2.c', 'deltas.c', 'encoder.c', 'fast.c', 'nesting.c', 'records.c')
