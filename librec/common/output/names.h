// The names of a run's files. Beside NAME.rtrace these are, with any part in brackets left out:
//
//	NAME[-finished-RUN or -unfinished-RUN][.PID[-N]][-rotated-N or -snapshot-N].rtrace
#pragma once

#include <limits.h>

#include "common/base/bytes.h"

#define TRACE_SUFFIX ".rtrace"
#define FINISHED_INFIX "-finished-"
#define UNFINISHED_INFIX "-unfinished-"
#define ROTATED_INFIX "-rotated-"
#define SNAPSHOT_INFIX "-snapshot-"

const char *base_name(const char *path);
// The length of @name without its suffix.
int stem_size(const char *name);

// Whether the file name @candidate has the form of a descendant of the file name @first. The
// snapshots of a descendant do not.
bool output_path_names_descendant(const char *first, const char *candidate);

// The name of the earlier file @number of @trace. Return: false if that is too long.
bool rotated_path(char path[PATH_MAX], const char *trace, uint64_t number);
// Where the next file of @trace is prepared.
bool rotated_draft_path(char path[PATH_MAX], const char *trace);
// Return: the number in a @name that rotated_path() may have made, or else 0.
uint64_t rotated_number(const char *name);
// Whether @candidate has the form of an earlier file of @trace.
bool is_rotated_from(const char *trace, const char *candidate);

// What a file's name says of it. Each number is 0 if the name has no such part.
struct name_parts {
	bool is_aside, is_finished;
	uint64_t run; // its low half, if it is set aside
	uint64_t pid, rotated, snapshot;
};

// Return: false unless @name is one that librec gives to a file beside the file name @first.
bool name_parts_read(struct name_parts *parts, const char *first, const char *name);
