// Shortens a name in the middle, so that it still reads like no other.
//
// A function's *own name* stays. What comes before it and what comes after are its two *sides*, and
// each may lose its middle. Its *rivals* are the names with the same own name; a span has an empty
// one. Where what is left could be a rival's too, the name ends with its *tag*, as in " #3fa": the
// first digits of a hash, which is the same in any run.
#pragma once

#include "read/run.h"

// Sets `shown` for each of @names, whose spellings have their texts, and prepares name_fit().
void names_shorten(const GPtrArray *names, const struct run_options *options,
		   GStringChunk *strings);

// @name in @columns, or as near to that as it can be. It is escaped. The caller frees it.
char *name_fit(const struct name *name, size_t columns);

// The same, but not shortened if it would not fit anyway: a line that wraps has room.
char *name_fit_if_any(const struct name *name, size_t columns);

// The room that other columns should leave for @name, whole or @squeezed. A very long name asks for
// less than it needs, so that it does not cost every row its figures.
size_t name_columns_wanted(const struct name *name, bool squeezed);

// Like name_fit() for a call path, in which the functions before the last have less room.
char *name_in_path(const struct name *name, bool is_last);

// The size of @text without the tag that it may end with.
size_t name_size_untagged(const char *text);

// Whether name_fit() could give @text for @name, at some width.
bool name_is_shown_as(const struct name *name, const char *text);
