// Starts the library's own threads. The usual 8 MiB of stack each would count against a program
// that calls mlockall().
#pragma once

#include <pthread.h>

// Once, before any fork: it asks the loader, whose lock a child may never get.
void spawn_init(void);
// Return: 0 or a negative errno.
int spawn(pthread_t *thread, void *(*run)(void *), void *argument);
