read_sources = files(
  'foresight.c',
  'links.c',
  'names.c',
  'reduce.c',
  'replay.c',
  'run.c',
  'steps.c',
  'trace.c',
  'track.c',
  'walk.c',
)
rectrace_sources += read_sources
