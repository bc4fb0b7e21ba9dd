// Where a trace goes: making a run's files, and taking a path over from an earlier run.
// Nothing here calls malloc.
#pragma once

#include <limits.h>

#include "common/config/settings.h"
#include "common/output/names.h"

#define REFUGE_FOLDER "/var/tmp"
#define REFUGE_PREFIX "librec-"
#define RUN_VARIABLE "REC_RUN"

// A run's identity, which reaches descendants through RUN_VARIABLE.
struct output_path {
	uint64_t run;
	uint64_t parent;      // id of the trace of the nearest recorded ancestor, or 0
	uint64_t output_hash; // of the REC_OUTPUT that the run began with
	char path[PATH_MAX];  // absolute, of the run's first trace
};

#define OUTPUT_PATH_TEXT_MAX (PATH_MAX + 64)

uint64_t random_id(void);

// Starts a new run at @output, with %p as @pid and %t as now. Returns 0 or a negative errno.
int output_path_init(struct output_path *target, const char *output, int pid);

void output_path_format(const struct output_path *target, char text[OUTPUT_PATH_TEXT_MAX]);

// Returns false if @text is malformed, or belongs to a run with another @output.
bool output_path_parse(struct output_path *target, const char *text, const char *output);

// A descendant that may not write beside the run's first trace, as after giving up its privileges,
// goes beside this @path instead. No file has that name.
void output_path_refuge(uint64_t run, char path[PATH_MAX]);

/**
 * output_path_clear() - Make way for a new run.
 * A finished predecessor is removed with its descendants, unless @settings keep such runs. Any
 * other is renamed with them, and @message says so. A file that is no trace is left alone, and is
 * an error. Return: 0, or a negative errno with the cause in @message. @message is otherwise empty.
 */
int output_path_clear(const struct output_path *target, const struct settings *settings,
		      char message[PROBLEM_MAX]);

/**
 * output_path_create() - Create this process's trace, lock it, and write @start to it.
 * The run's first process takes target->path, after output_path_clear(); the others go beside it,
 * or get -ECHILD unless @settings let children record.
 * Return: the descriptor, with the file's name in @path, or a negative errno. @message as above,
 * but a finished predecessor is not worth a line in the program's output.
 */
int output_path_create(const struct output_path *target, const struct settings *settings,
		       struct text start, char path[PATH_MAX], char message[PROBLEM_MAX]);

// Return: a descriptor of the run's folder, or a negative errno. Until it is closed, no other
// process of librec's makes or renames a trace there.
int output_path_lock(const struct output_path *target);

// The path that the file @name, of the @run at target->path, gets when that run is set aside.
void output_path_aside(const struct output_path *target, const char *name, uint64_t run,
		       bool is_finished, char path[PATH_MAX]);

// Return: false, with the cause in @message, if target->path is no place for rotated files.
bool output_path_can_rotate(const struct output_path *target, char message[PROBLEM_MAX]);

// Whether the run has had another process than this one. One that calls exec stays the same.
bool output_path_is_anothers(const struct output_path *target);
