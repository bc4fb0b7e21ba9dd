common_sources += files('avx2.c', 'calls.c', 'deltas.c', 'encoder.c', 'fast.c', 'match.c',
                        'nesting.c', 'palette.c', 'records.c', 'stamps.c')
