// What keeps rectrace from attaching, as far as can be told without touching the process. Each of
// these fails with the cause and the remedy.
#pragma once

#include "attach/process.h"

_Noreturn void refuse(pid_t pid, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Opens @process, if this user may stop it and it can bear that.
void obstacles_open(struct process *process, pid_t pid, bool ignores_seccomp);
// Unless the process finds at @path what rectrace does. @remedy: what else to do.
void obstacles_check_path(const struct process *process, const char *path, const char *remedy);
