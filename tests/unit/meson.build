unit_sources = files(
  'settings.c',
)
