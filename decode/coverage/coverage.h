// What ran and what did not, by source file: all processes, modules and builds merged.
#pragma once

#include "base/order.h"
#include "query/query.h"

struct covered_function {
	const char *symbol;
	uint32_t line;
	uint64_t calls;
	bool has_blocks;
	const char *identity; // interned; all that are made of one function of the source share it
};

// A line has a part for each block that it has code in, such as the arms of an `if`.
struct line_part {
	uint32_t column;
	uint32_t rank; // among those with that column in one function
	uint64_t runs;
};

struct covered_line {
	uint32_t number;
	uint64_t runs;
	bool is_reached; // a function that holds it was called
	GArray *parts;   // struct line_part, by column; none for a line that only heads a function
};

struct score {
	uint64_t run, all;
};

struct scores {
	struct score functions, lines;
	struct score parts; // of the lines that have several
};

struct covered_file {
	const char *path;
	bool is_module;   // it stands for the functions of a module whose source is not known
	GTree *functions; // the keys are struct covered_function, by line
	GTree *lines;     // the keys are struct covered_line, by number
	struct scores scores;
};

struct coverage {
	GTree *files; // from a path to struct covered_file
	struct scores scores;
	GPtrArray *caveats; // why what was not seen may have run all the same
	bool lacks_binary;  // so there is more code than is counted
	uint64_t unknown;   // functions that a plan skipped, which are in no file
	struct codes *codes;
};

// Replays the query. It keeps the files that match a glob of @wanted and none of @skipped. Either
// list may be NULL.
struct coverage *coverage_create(struct query *query, const GPtrArray *wanted,
				 const GPtrArray *skipped);

static inline const struct line_part *line_part(const struct covered_line *line, size_t index)
{
	return &g_array_index(line->parts, struct line_part, index);
}
