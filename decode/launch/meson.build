rectrace_sources += files('child.c', 'claim.c', 'conclude.c', 'ctl.c', 'finish.c', 'gather.c',
                          'mailbox.c', 'record.c', 'recover.c', 'snapshots.c',
                          'setting_flags.c', 'survivors.c')
