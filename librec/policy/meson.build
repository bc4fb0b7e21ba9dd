librec_sources += files('character_classes.c', 'context.c', 'demangle.c', 'demangle_full.c',
                        'policy.c', 'sample.c', 'spans.c', 'subtree.c')
