// Whose arguments and results the user wants recorded: --args.
#pragma once

#include <glib.h>

#include "common/base/bytes.h"

// Reads the flag's values, or NULL, and fails if they are bad.
void args_parse(const GPtrArray *given);

// A module that a process has loaded.
struct loaded_file {
	const char *path;
	int descriptor;
	struct text bytes;
	bool can_be_traced, is_rebuilt;
	unsigned hops; // WISH_HOPS if its plan may have them
};

// Appends the plan for @wishes, with the captures that @file needs; or nothing if it needs neither.
// Context: any thread.
void args_get_plan(struct buffer *out, const struct loaded_file *file, unsigned wishes);
// Afterwards: warns of each request that no function could serve, and says why.
void args_warn_of_unused(void);
