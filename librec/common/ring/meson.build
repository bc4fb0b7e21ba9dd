common_sources += files('copy.c', 'journal.c', 'reader.c', 'shed.c', 'writer.c')
