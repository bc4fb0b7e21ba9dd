is_x86_64 = host_machine.cpu_family() == 'x86_64'

librec_sources += files('announce.c', 'closing.c', 'event.c', 'function.c', 'lines.c', 'loader.c',
                        'module.c', 'patch.c', 'portable.c', 'table.c')
librec_sources += files('block.c')
librec_sources += is_x86_64 ? files('x86_64.c', 'x86_64_entry.S') : files('portable_arch.c')

# What `rectrace cc` links into every module of a user's program, with whatever compiler and flags.
link_sources = files('link/longjmp.c', 'link/module.c', 'link/personality_c.c',
                     'link/personality_cxx.c', 'link/vfork.c', 'link/block.c')
link_sources += is_x86_64 ? files('link/x86_64.S') : []
link_args = cc.get_supported_arguments('-fno-sanitize=all', '-fno-lto', '-fno-profile-arcs',
                                       '-fno-instrument-functions', '-fno-plt',
                                       '-fcf-protection=full')
