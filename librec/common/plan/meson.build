common_sources += files('plan.c')
