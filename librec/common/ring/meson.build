common_sources += files('copy.c', 'reader.c', 'shed.c', 'writer.c')
