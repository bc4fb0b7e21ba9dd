rectrace_sources += files(
  'foresight.c',
  'links.c',
  'names.c',
  'reduce.c',
  'replay.c',
  'run.c',
  'sources.c',
  'steps.c',
  'titles.c',
  'trace.c',
  'track.c',
  'walk.c',
)
