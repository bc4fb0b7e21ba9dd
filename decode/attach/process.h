// Another process, as /proc shows it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/format/schema.h"

struct process {
	pid_t pid;
	int handle; // a pidfd
	int memory; // of this image: after an exec it reads and writes nothing
};

// A line of /proc/PID/maps.
struct area {
	uint64_t start, end, offset;
	bool is_code;
	char *path; // or "[stack]", or empty
};

// The contents of /proc/@id/@file, to g_free(), or NULL. @id may be a thread's.
char *proc_read(pid_t id, const char *file);
// The value of a line of /proc/@id/status, to g_free(). It is empty if there is none.
char *proc_status(pid_t id, const char *key);
uint64_t proc_status_number(pid_t id, const char *key);
// The letter of its state, which is 'X' once it is gone.
char proc_state(pid_t id);
// The value, to g_free(), that the variable @name had when the process began; or NULL.
char *proc_variable(pid_t id, const char *name);

// Of pid_t, the main thread first.
GArray *process_threads(const struct process *process);
// Of struct area, by address.
GArray *process_areas(const struct process *process);
const struct area *areas_find(const GArray *areas, uint64_t address);

// Return: whether all @size bytes were copied. Code can be written too.
bool process_read(const struct process *process, uint64_t address, void *data, size_t size);
bool process_write(const struct process *process, uint64_t address, const void *data, size_t size);

// Waits up to @patience_ms for the process to end. Return: whether it has.
bool process_await_end(const struct process *process, int patience_ms);
// How it ended, as far as one who is not its parent can tell.
struct ending process_ending(const struct process *process);
