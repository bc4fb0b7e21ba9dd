library_sources += files('code.c', 'debug_file.c', 'demangle.c', 'dwarf_lines.c', 'machine.c')
rectrace_deps += [
  dependency('libdw'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
]
