librec_sources += files('thread.c', 'write.c')
