librec_sources += files('draining.c', 'function.c', 'lines.c', 'loader.c', 'module.c', 'patch.c',
                        'table.c')
librec_sources += files(is_x86_64 ? 'x86_64.c' : 'portable_arch.c')
