librec_sources += files('demangle.c', 'mute.c', 'policy.c', 'sample.c', 'spans.c', 'subtree.c')
