// How a process learns of its children's traces, so that a reader can tell when one is missing. A
// child writes a line into the last page of its parent's ring file header, and the parent's flusher
// logs it. A forked child keeps that page alone, since it may give up its privileges.
//
// Ordering:
//	family_tell:A  family_take:A   a line before its `pid`
#pragma once

#include <stdatomic.h>

#include "common/format/schema.h"

#define FAMILY_LINES 160
#define FAMILY_SIZE 4096

struct family {
	_Atomic uint64_t unrecorded; // children that recorded nothing
	struct {
		_Atomic uint64_t pid; // 0 if the line is free, UINT64_MAX while it is being written
		uint64_t id, error;
	} lines[FAMILY_LINES];
};

_Static_assert(sizeof(struct family) <= FAMILY_SIZE, "it fits a page");

// With every line taken, a child that has a trace goes unlisted.
static inline void family_tell(struct family *family, struct child_entry child)
{
	family->unrecorded += !child.id;
	for (size_t i = 0; i < FAMILY_LINES; i++) {
		if (!atomic_compare_exchange_strong(&family->lines[i].pid, &(uint64_t){ 0 },
						    UINT64_MAX))
			continue;
		family->lines[i].id = child.id;
		family->lines[i].error = child.error;
		// ORDER(family_tell:A), pairs with family_take:A.
		atomic_store(&family->lines[i].pid, child.pid);
		return;
	}
}

// Return: false if line @index is empty.
static inline bool family_peek(const struct family *family, size_t index, struct child_entry *child)
{
	// ORDER(family_take:A), pairs with family_tell:A.
	uint64_t pid = atomic_load(&family->lines[index].pid);

	if (!pid || pid == UINT64_MAX)
		return false;
	*child = (struct child_entry){ family->lines[index].id, pid, family->lines[index].error };
	return true;
}
