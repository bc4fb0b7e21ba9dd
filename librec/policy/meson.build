librec_sources += files('demangle.c', 'policy.c', 'sample.c', 'spans.c', 'subtree.c')
