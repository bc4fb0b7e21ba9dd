unit_sources = files(
  'containers.c', 'encoder.c', 'mangling.c', 'match.c', 'policy.c', 'ring.c', 'settings.c',
)
unit_sources += is_x86_64 ? files('thunks.c', 'x86_64.c') : []
subdir('decode')
