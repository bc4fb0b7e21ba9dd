// Running a program so that, to its caller, rectrace behaves as the program itself would.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define EXIT_NOT_FOUND 127 // as shells and the dynamic loader have it

struct child {
	pid_t pid;
	int status;   // from waitpid()
	bool started; // if not, the cause has been reported, and `status` is the one to exit with
};

/**
 * child_run() - Run @argv and wait for it, passing on the signals that are sent to this process.
 * @prepare: runs in the new process before exec, once the program is known to exist. It may fail().
 *
 * Those signals stay blocked afterwards, so that a second Ctrl-C cannot cut the caller short.
 */
struct child child_run(char **argv, void (*prepare)(void *context), void *context);

// Dies of the child's signal, or returns its exit status.
int child_imitate(const struct child *child);

// Zeroed memory that this process and a child both see, until exec.
void *shared_alloc(size_t size);
void shared_free(void *memory, size_t size);
