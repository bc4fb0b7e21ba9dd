// Which functions a name in --args stands for. Modules come one by one, so each is asked for the
// name as it is written, and only then, unless one has had it, for what else it could mean.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct wanted_name {
	const char *glob;
	bool matched_as_written;
	GHashTable *symbols; // that it stands for otherwise; or NULL
	char *question;      // from names_suggest(), or NULL
};

// Parts @list at its commas, except those in a name's brackets. The caller frees the result.
char **wanted_names_split(const char *list);

// Whether it matches any of a function's @spellings, of which the symbol is one.
bool wanted_name_matches(struct wanted_name *wanted, const GPtrArray *spellings);

// Return: whether it stands for any of @names, which are a module's.
bool wanted_name_widen(struct wanted_name *wanted, const GPtrArray *names);
