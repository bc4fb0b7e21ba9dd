// Where a trace goes: the names of a run's files, and taking a path over from an earlier run.
// Nothing here calls malloc.
#pragma once

#include <limits.h>

#include "common/config/settings.h"

#define TRACE_SUFFIX ".rtrace"
#define RUN_VARIABLE "REC_RUN"

// A run's identity, which reaches descendants through RUN_VARIABLE.
struct place {
	uint64_t run;
	uint64_t parent;      // id of the trace of the nearest recorded ancestor, or 0
	uint64_t output_hash; // of the REC_OUTPUT that the run began with
	char path[PATH_MAX];  // absolute, of the run's first trace
};

#define PLACE_TEXT_MAX (PATH_MAX + 64)

uint64_t random_id(void);

// Starts a new run at @output, with %p as @pid and %t as now. Returns 0 or a negative errno.
int place_init(struct place *place, const char *output, int pid);

void place_format(const struct place *place, char text[PLACE_TEXT_MAX]);

// Returns false if @text is malformed, or belongs to a run with another @output.
bool place_parse(struct place *place, const char *text, const char *output);

// Whether the file name @candidate has the form of a descendant of the file name @first.
bool place_names_descendant(const char *first, const char *candidate);

/**
 * place_clear() - Make way for a new run.
 * A finished predecessor is removed with its descendants. An unfinished one is renamed with them,
 * and @message says so. A file that is no trace is left alone, and is an error.
 * Return: 0, or a negative errno with the cause in @message. @message is otherwise empty.
 */
int place_clear(const struct place *place, char message[PROBLEM_MAX]);

/**
 * place_create() - Create this process's trace, lock it, and write @start to it.
 * The run's first process takes place->path, after place_clear(); the others go beside it.
 * Return: the descriptor, with the file's name in @path, or a negative errno. @message as above.
 */
int place_create(const struct place *place, struct text start, char path[PATH_MAX],
		 char message[PROBLEM_MAX]);
