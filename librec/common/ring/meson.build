common_sources += files('shed.c')
librec_sources += files('writer.c')
