librec_sources += files('account.c', 'delays.c', 'sample.c', 'switches.c')
