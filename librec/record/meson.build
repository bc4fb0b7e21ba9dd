librec_sources += files(
  'clock.c',
  'fold.c',
  'gate.c',
  'guard.c',
  'lane.c',
  'mapping.c',
  'message.c',
  'registry.c',
  'ring.c',
  'self.c',
)
