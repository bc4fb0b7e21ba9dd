librec_sources += files('attach.c', 'guard.c', 'self.c', 'spawn.c', 'vfork.c', 'xsave.c')
librec_sources += is_x86_64 ? files('xsave.S') : []
