librec_sources += files('announce.c', 'basic_block.c', 'dispatch.c', 'landing.c', 'portable.c',
                        'thrown.c')
librec_sources += is_x86_64 ? files('x86_64_detour.S', 'x86_64_entry.S', 'x86_64_return.S') : []
