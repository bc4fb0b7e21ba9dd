// Where a page's timeline leaves calls out: stretches of each thread, as fine as there is room for.
#pragma once

#include "query/query.h"
#include "render/out.h"

// It belongs to @query, and will write at most @room bytes.
struct left_out *left_out_create(struct query *query, uint64_t room);

// Calls come thread by thread, in order of their starts, and know their ends.
void left_out_add(struct left_out *left_out, const struct thread *thread,
		  const struct frame *frame);

// Writes an array with one for each thread: its process's place in the run, its kind, label and
// name, and then the start, the length and the number of calls of each stretch.
void left_out_write(const struct left_out *left_out, struct out *out);
