librec_sources += files('debug_section.c', 'definition.c', 'detour.c', 'draining.c', 'fill.c',
                        'function.c', 'hook_site.c', 'jump.c', 'lines.c', 'loads.c', 'module.c',
                        'patch.c', 'switch.c', 'thunk.c', 'trampoline.c')
x86_64_sources = files('x86_64.c', 'x86_64_length.c', 'x86_64_return.c', 'x86_64_thunk.c')
librec_sources += is_x86_64 ? x86_64_sources : files('portable_arch.c')
