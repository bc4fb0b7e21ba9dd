// Adding a dead process's rings to its trace. Nothing here calls malloc.
#pragma once

#include "common/format/schema.h"

enum recovery {
	RECOVERY_NOT_NEEDED, // the file already has its ending
	RECOVERY_DONE,
	RECOVERY_RUNNING,  // the process still records
	RECOVERY_NO_RINGS, // the file has no ending, and its rings are not to be had
};

/**
 * recover_trace() - Append what the rings hold to the trace at @path, then remove them.
 * @known: how the process ended (kind, status and, if not 0, end_ns), or NULL. It is also added to
 *         a trace that needs no recovery, unless that one was ended by rec_stop().
 * @entries: log entries to add, or an empty text.
 *
 * Safe to interrupt and to repeat: the file says up to where it holds each ring, and the rings go
 * only once the file is whole.
 * Return: an enum recovery, or a negative errno.
 */
int recover_trace(const char *path, const struct ending *known, struct text entries);

struct ring_file_header;

// Whether the trace that @header names is still there. Its path must be terminated.
bool rings_have_trace(const struct ring_file_header *header);
