librec_sources += files('announce.c', 'block.c', 'event.c', 'landing.c', 'portable.c',
                        'vectors.c')
librec_sources += is_x86_64 ? files('x86_64_entry.S') : []

# What `rectrace cc` links into every module of a user's program, with whatever compiler and flags.
link_sources = files('link/longjmp.c', 'link/module.c', 'link/personality_c.c',
                     'link/personality_cxx.c', 'link/vfork.c', 'link/block.c')
link_sources += is_x86_64 ? files('link/x86_64.S') : []
link_args = cc.get_supported_arguments('-fno-sanitize=all', '-fno-lto', '-fno-profile-arcs',
                                       '-fno-instrument-functions', '-fno-plt',
                                       '-fcf-protection=full')
