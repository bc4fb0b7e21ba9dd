rectrace_sources += files('attach.c')
if is_x86_64
  rectrace_sources += files('channel.c', 'inject.c', 'library.c', 'modules.c', 'obstacles.c',
                            'patches.c', 'process.c', 'safe_point.c', 'session.c', 'standstill.c',
                            'tracee.c')
else
  rectrace_sources += files('portable_session.c')
endif
