librec_sources += files('context.c', 'demangle.c', 'demangle_full.c', 'policy.c', 'sample.c',
                        'spans.c', 'subtree.c')
