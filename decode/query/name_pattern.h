// A name as a user types it, and the names that it stands for.
#pragma once

#include "query/query.h"

// A pattern is read in the first of these ways that matches any name. New ways go last, so
// that what a release has once selected stays as it is, unless that was wrong.
enum reading_of_name {
	AS_EXACT,     // a whole name with a star in a list, where that is a pointer
	AS_WRITTEN,   // a glob: see name_matches()
	AS_SHOWN,     // a name that was copied from the screen
	AS_SHORTENED, // the same, with its middle left out
	AS_TIDIED,    // a glob, with any of the lists, and with no inline namespaces or defaults
	AS_ENDING,    // the same, without its first namespaces or classes
	AS_NOTHING,
};

struct name_pattern {
	const char *glob;
	enum reading_of_name reading;
	enum site_kind last_kind; // later kinds do not match
	GArray *outline;
	char *head; // of the outline
	bool has_listed_star;
};

bool name_pattern_matches(const struct name_pattern *pattern, const struct name *name);

// Return: those of @names that @glob stands for. The caller frees the array.
GPtrArray *names_meant(const GPtrArray *names, const char *glob);

// A pattern that has been tried on the runs of @query, and lasts as long as that.
const struct name_pattern *query_pattern(const struct query *query, const char *glob,
					 enum site_kind last_kind);

// If @pattern was not a whole name and stands for several, or a star in it may not have been meant
// as a wildcard, a hint that begins with @flag says which names it took.
void query_hint_at_choice(const struct query *query, const char *flag,
			  const struct name_pattern *pattern);

// "'a', 'b', 'c' and 2 more". The caller frees it.
char *names_list(const GPtrArray *names);

// "did you mean 'a', 'b' or 'c'?", or NULL if none of @names up to @last_kind is near @typed. The
// caller frees it. @for_recorder spells them as REC_FILTER does.
char *names_suggest(const GPtrArray *names, const char *typed, enum site_kind last_kind,
		    bool for_recorder);
