librec_sources += files('draining.c', 'function.c', 'hook_site.c', 'jump.c', 'lines.c', 'module.c',
                        'patch.c')
librec_sources += files(is_x86_64 ? 'x86_64.c' : 'portable_arch.c')
