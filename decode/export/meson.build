rectrace_sources += files('export.c', 'folded.c', 'proto.c')
rectrace_sources += files(
  'canvas.c', 'chrome.c', 'notes.c', 'perfetto.c', 'pprof.c', 'quota.c', 'timeline.c')
rectrace_deps += dependency('zlib')
