common_sources += files('capture.c', 'plan.c', 'request.c')
