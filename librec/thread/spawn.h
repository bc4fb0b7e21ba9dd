// Starts the library's own threads. The usual 8 MiB of stack each would count against a program
// that calls mlockall().
#pragma once

#include <pthread.h>
#include <stdbool.h>

// Once, before any fork: it asks the loader, whose lock a child may never get.
void spawn_init(void);
// Return: 0 or a negative errno.
int spawn(pthread_t *thread, void *(*run)(void *), void *argument);

/*
 * glibc calls exit() when its count of threads reaches zero. The library's threads are left out of
 * that count, so a program whose main() ends with pthread_exit() exits when its own last thread
 * does, and on that thread. A thread that ends takes one off, so it must be counted in again
 * before. The first call asks the loader.
 */
void spawn_count(int by);
// Return: false, with no change, if the count is zero or would become so.
bool spawn_count_unless_last(int by);
// Whether the count is one, which is the caller if that is counted.
bool spawn_is_last(void);
