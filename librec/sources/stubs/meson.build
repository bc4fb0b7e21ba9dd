# What `rectrace cc` links into every module of a user's program, with whatever compiler and flags.
stub_sources = files('block.c', 'longjmp.c', 'module.c', 'personality_c.c', 'personality_cxx.c',
                     'vfork.c')
stub_sources += is_x86_64 ? files('x86_64.S', 'x86_64_portable.S', 'x86_64_return.S') : []
stub_args = cc.get_supported_arguments('-fno-sanitize=all', '-fno-lto', '-fno-profile-arcs',
                                       '-fno-instrument-functions', '-fno-plt',
                                       '-fcf-protection=full')
