librec_sources += files('context.c', 'demangle.c', 'policy.c', 'sample.c', 'spans.c', 'subtree.c')
