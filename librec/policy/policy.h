// What a recording keeps. The filter judges each site once; what is left to decide for each call
// is in policy/subtree.h.
#pragma once

#include "common/config/filter.h"
#include "common/config/settings.h"
#include "common/format/schema.h"
#include "policy/verdict.h"

// What rules can match.
struct subject {
	struct text name; // of a span, or a function's symbol
	struct text file, module, scope;
	uint64_t address; // in `module`. A function with no name goes by "FILE+0xADDRESS"
	uint64_t level;   // 0 for a function, which has the lowest
	bool is_mark;
	bool is_function;
};

// The settings in force that may change. These two need the registry's lock or an RCU read section.
const struct choices *policy_choices(void);
// Appends the rules, with commas between them.
void policy_put_filter(struct buffer *out);

// The rest need the registry's lock. The first three return false if out of memory.

// Takes the rules of a new recording from @settings.
bool policy_reset(const struct settings *settings);
// Sites that have been judged are the caller's to judge again.
bool policy_set_choices(const struct choices *choices);
bool policy_set_filter(struct text rules);
// After a new filter: every thread starts outside any subtree.
void policy_leave_subtrees(void);

// Names the rules that have matched nothing, in a message.
void policy_warn_of_idle_rules(void);

// Whether any rule looks at @field, which may be costly to find out.
bool policy_uses(enum rule_field field);
// Whether any rule is about names other than "FILE+0xADDRESS".
bool policy_needs_symbols(void);
struct verdict policy_judge(const struct subject *subject);
