unit_sources = files(
  'settings.c',
)
subdir('decode')
