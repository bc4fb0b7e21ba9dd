rectrace_sources += files('child.c', 'conclude.c', 'ctl.c', 'finish.c', 'gather.c', 'mailbox.c',
                          'record.c', 'recover.c')
