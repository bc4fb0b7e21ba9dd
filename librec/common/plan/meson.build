common_sources += files('plan.c', 'request.c')
