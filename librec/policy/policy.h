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
	uint32_t site;
	bool is_mark;
	bool is_function;
};

struct triggers_in_force {
	uint32_t version; // 0 until the process has had a trigger
	uint64_t since_ns;
	struct trigger_list list;
};

// These are lock-free.
uint32_t policy_triggers_version(void);
// A bit for each trigger that names @site, or 0 unless it was judged under that @version.
uint32_t policy_triggers_of(uint32_t site, uint32_t version);
// Grows after a site has got such a bit.
uint64_t policy_triggers_match_count(void);

// The settings in force that may change. These three need the registry's lock or an RCU read
// section.
const struct choices *policy_choices(void);
const struct triggers_in_force *policy_triggers(void);
// Appends the rules, with commas between them.
void policy_put_filter(struct buffer *out);

// The rest need the registry's lock. The first four return false if out of memory.

// Takes the rules of a new recording from @settings.
bool policy_reset(const struct settings *settings);
// Sites that have been judged are the caller's to judge again.
bool policy_set_choices(const struct choices *choices);
bool policy_set_filter(struct text rules);
bool policy_set_triggers(const struct trigger_list *list);
// After a new filter: every thread starts outside any subtree.
void policy_leave_subtrees(void);

// Names the rules that have matched nothing, in a message.
void policy_warn_of_idle_rules(void);

// Whether any rule looks at @field, which may be costly to find out.
bool policy_uses(enum rule_field field);
// Whether any rule is about names other than "FILE+0xADDRESS".
bool policy_needs_symbols(void);
struct verdict policy_judge(const struct subject *subject);
// The part of that which new triggers outdate. A span that is open will not ask again.
void policy_judge_triggers(const struct subject *subject);
