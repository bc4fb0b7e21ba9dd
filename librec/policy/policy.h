// What a recording keeps. The filter judges each site once; what is left to decide for each call
// is in policy/subtree.h.
#pragma once

#include "common/config/filter.h"
#include "common/config/settings.h"
#include "common/format/schema.h"

// What rules can match.
struct subject {
	struct text name; // of a span, or a function's symbol
	struct text file, module, scope;
	uint64_t level; // 0 for a function, which has the lowest
	bool is_mark;
	bool is_function;
};

// Ranks are explained in common/config/filter.h.
struct verdict {
	uint32_t rank; // of the last rule that matches
	uint32_t root; // of the last subtree rule that matches, or 0
	bool varies;   // each call needs the thread's subtrees, to ask them or to add to them
	bool samples;  // sampling chooses among its outermost calls
	bool triggers; // a long call sets off a snapshot
};

// Whether the site is recorded when no subtree says otherwise.
static inline bool verdict_shows(struct verdict verdict)
{
	return verdict.rank & 1;
}

// All of these need the registry's lock.

// Takes the rules of a new recording from @settings.
void policy_reset(const struct settings *settings);
// Sites that have been judged are the caller's to judge again.
void policy_set_choices(const struct choices *choices);
void policy_set_filter(struct text rules);
// After a new filter: every thread starts outside any subtree.
void policy_leave_subtrees(void);

// The settings in force that may change.
const struct choices *policy_choices(void);
// Good until the next call of any of these.
struct text policy_filter(void);

// Names the rules that have matched nothing, in a message.
void policy_warn_of_idle_rules(void);

// Whether any rule looks at @field, which may be costly to find out.
bool policy_uses(enum rule_field field);
struct verdict policy_judge(const struct subject *subject);
