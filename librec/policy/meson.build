librec_sources += files('demangle.c', 'mute.c', 'policy.c', 'spans.c', 'subtree.c')
