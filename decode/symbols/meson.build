rectrace_sources += files('debug_file.c', 'demangle.c', 'dwarf_lines.c', 'sources.c',
                          'titles.c')
rectrace_sources += files('code.c', 'machine.c', 'source_text.c', 'trail.c')
rectrace_deps += [
  dependency('libdw'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
]
