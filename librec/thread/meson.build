librec_sources += files('guard.c', 'self.c', 'vfork.c')
