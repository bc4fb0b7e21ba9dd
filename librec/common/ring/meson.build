common_sources += files('copy.c', 'plan.c', 'reader.c', 'shed.c', 'writer.c')
