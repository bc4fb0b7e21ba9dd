// What the policy has decided about one site.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Ranks are explained in common/config/filter.h.
struct verdict {
	uint32_t rank; // of the last rule that matches
	uint32_t root; // of the last subtree rule that matches, or 0
	bool varies;   // each call needs the thread's subtrees, to ask them or to add to them
	bool follows;  // it is hidden, except inside a subtree that shows, whichever that is
	bool samples;  // sampling chooses among its outermost calls
};

// Whether the site is recorded when no subtree says otherwise.
static inline bool verdict_shows(struct verdict verdict)
{
	return verdict.rank & 1;
}
