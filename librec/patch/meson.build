librec_sources += files('draining.c', 'fill.c', 'hook_site.c', 'patch.c', 'switch.c', 'thunk.c',
                        'trampoline.c')
librec_sources += files(is_x86_64 ? 'x86_64_thunk.c' : 'portable_thunk.c')
