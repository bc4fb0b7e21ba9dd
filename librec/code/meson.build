librec_sources += files('debug_section.c', 'definition.c', 'detour.c', 'function.c', 'jump.c',
                        'lines.c', 'loads.c', 'module.c')
x86_64_sources = files('x86_64.c', 'x86_64_length.c', 'x86_64_return.c')
librec_sources += is_x86_64 ? x86_64_sources : files('portable_arch.c')
