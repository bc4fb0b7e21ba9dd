unit_sources = files(
  'encoder.c', 'settings.c',
)
subdir('decode')
