// A vfork() child runs in its parent's memory, with its parent's thread-local storage, and no fork
// handler is told. So <librec.h>, `rectrace cc` and a plan's diversion send the call here.
#pragma once

#include <sys/types.h>

typedef pid_t vfork_function(void);

// It must be reached by a jump.
__attribute__((visibility("hidden"))) vfork_function vfork_diverted;
// Where the C library's own goes on, once that has been diverted.
extern vfork_function *_Atomic vfork_undiverted;
