library_sources += files('code.c', 'debug_file.c', 'debuginfod.c', 'demangle.c', 'dwarf_lines.c',
                         'machine.c', 'outline.c', 'outline_contrast.c', 'unpacked.c')
rectrace_deps += [
  dependency('libdw'),
  iberty,
  cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
]
