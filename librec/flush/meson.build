librec_sources += files(
  'configure.c',
  'flusher.c',
  'lifecycle.c',
  'recorder.c',
  'sink.c',
  'sweep.c',
)
