layout = configuration_data()
layout.set_quoted('LAYOUT_SOURCE_INCLUDE', meson.project_source_root() / 'include')
layout.set_quoted('LAYOUT_LIB', get_option('libdir'))
layout.set_quoted('LAYOUT_INCLUDE', get_option('includedir'))
layout.set_quoted('LAYOUT_ABSOLUTE_LIB', get_option('prefix') / get_option('libdir'))
layout.set_quoted('LAYOUT_ABSOLUTE_INCLUDE', get_option('prefix') / get_option('includedir'))
configure_file(output: 'layout.h', configuration: layout)

library_sources += files('escape.c', 'home.c', 'kept.c', 'pairs.c', 'pool.c', 'sentences.c',
                         'shell.c', 'suggest.c', 'units.c')
