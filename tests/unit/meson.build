unit_sources = files(
  'containers.c', 'encoder.c', 'match.c', 'policy.c', 'ring.c', 'settings.c',
)
subdir('decode')
