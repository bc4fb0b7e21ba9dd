// What a recording keeps. The filter judges each site once; what is left to decide for each call
// is in policy/subtree.h.
#pragma once

#include "format/filter.h"
#include "format/schema.h"
#include "format/settings.h"

// What rules can match.
struct subject {
	struct text name; // of a span, or a function's symbol
	struct text file, module;
	bool is_function;
};

// Ranks are explained in format/filter.h.
struct verdict {
	uint32_t rank; // of the last rule that matches
	uint32_t root; // of the last subtree rule that matches, or 0
	bool varies;   // each call needs the thread's subtrees, to ask them or to add to them
};

// Whether the site is recorded when no subtree says otherwise.
static inline bool verdict_shows(struct verdict verdict)
{
	return verdict.rank & 1;
}

// All of these need the registry's lock.

/**
 * policy_start() - Put @settings in force, and log them. Call it once the registry is attached and
 * before the gate opens.
 * @forked: this recording continues that of the parent process, so earlier decisions stand.
 */
void policy_start(const struct settings *settings, enum clock_kind clock, bool forked);

// Names the rules that have matched nothing, in a message.
void policy_stop(void);

// Whether any rule looks at @field, which may be costly to find out.
bool policy_uses(enum rule_field field);
struct verdict policy_judge(const struct subject *subject);
