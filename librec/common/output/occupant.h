// What is at a path, as far as its first and last blocks tell. Nothing here calls malloc.
#pragma once

#include <limits.h>

#include "common/format/schema.h"

struct occupant {
	enum occupant_kind {
		OCCUPANT_NOTHING,
		OCCUPANT_DEVICE,
		OCCUPANT_EMPTY,
		OCCUPANT_FOREIGN,
		OCCUPANT_UNREADABLE,
		OCCUPANT_TRACE,
	} kind;
	// Of a trace:
	struct process_info info; // without its texts
	struct ending ending;
	bool is_closed, finished; // it has an ending; an orderly one
	bool is_locked;           // by a process that is recording to it
	char rings[PATH_MAX];
};

void occupant_inspect(int folder, const char *name, struct occupant *found);
