rectrace_sources += files(
  'child.c',
  'ctl.c',
  'finish.c',
  'mailbox.c',
  'record.c',
  'recover.c',
)
