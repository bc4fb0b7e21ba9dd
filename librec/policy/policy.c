#include "policy/policy.h"

#include <stdlib.h>

#include "hooks/function.h"
#include "policy/demangle.h"
#include "policy/mute.h"
#include "policy/subtree.h"
#include "record/message.h"
#include "record/registry.h"

#define RULE_SHOWN_MAX 200

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): of the C++ runtime
char *__cxa_demangle(const char *symbol, char *out, size_t *size, int *status)
	__attribute__((weak));

static struct {
	struct buffer rules;
	struct buffer matched;   // a byte for each rule
	struct buffer scratch;   // for names
	unsigned fields;         // a bit for each enum rule_field in use
	bool has_signatures;     // some rule spells out parameters or template arguments
	uint32_t top_subtree[2]; // the highest rank of a subtree rule that hides, and that shows
	bool forked;
} policy;

static bool spells_signature(struct text glob)
{
	static const char *const plain[] = { "(anonymous namespace)", "operator()", "operator<<",
					     "operator<" };

	for (size_t at = 0; at < glob.size; at++) {
		for (size_t i = 0; i < ARRAY_SIZE(plain) && at < glob.size; i++) {
			if (!strncmp(glob.data + at, plain[i], strlen(plain[i])))
				at += strlen(plain[i]);
		}
		if (at < glob.size && (glob.data[at] == '(' || glob.data[at] == '<'))
			return true;
	}
	return false;
}

static void adopt_rules(struct text rules)
{
	policy.rules.size = policy.matched.size = 0;
	policy.fields = policy.top_subtree[0] = policy.top_subtree[1] = 0;
	policy.has_signatures = false;
	if (rules.size && buffer_reserve(&policy.matched, rules.size))
		buffer_put(&policy.rules, rules.data, rules.size);
	for (struct rule rule = { 0 }; filter_next(buffer_text(&policy.rules), &rule);) {
		buffer_put(&policy.matched, "", 1);
		policy.fields |= 1u << rule.field;
		policy.has_signatures |= rule.field == RULE_NAME && spells_signature(rule.glob);
		if (rule.subtree)
			policy.top_subtree[rule.rank & 1] = rule.rank;
	}
}

static void log_filter(void)
{
	struct change_entry change = { .kind = CHANGE_FILTER };

	policy.scratch.size = 0;
	for (struct rule rule = { 0 }; filter_next(buffer_text(&policy.rules), &rule);) {
		if (policy.scratch.size)
			buffer_put(&policy.scratch, ",", 1);
		buffer_put(&policy.scratch, rule.text.data, rule.text.size);
	}
	change.text = buffer_text(&policy.scratch);
	if (change.text.size)
		registry_add_change(&change);
}

void policy_start(const struct settings *settings, enum clock_kind clock, bool forked)
{
	policy.forked = forked;
	if (!forked) {
		adopt_rules(buffer_text(&settings->filter));
		subtree_forget_all();
		functions_restart((struct function_mode){ .callers = settings->callers });
	}
	log_filter();
	mute_start(settings, clock, forked);
}

void policy_stop(void)
{
	struct text first = { 0 };
	size_t index = 0, idle = 0;

	for (struct rule rule = { 0 }; filter_next(buffer_text(&policy.rules), &rule);) {
		if (!policy.matched.data[index++] && !idle++)
			first = rule.text;
	}
	// A child runs a part of the program, so it is no news if a rule is idle there.
	if (!idle || policy.forked)
		return;
	if (idle == 1)
		message("the filter rule '%.*s' matched nothing that ran", RULE_SHOWN_MAX,
			first.data);
	else
		message("the filter rule '%.*s' and %zu more matched nothing that ran",
			RULE_SHOWN_MAX, first.data, idle - 1);
}

bool policy_uses(enum rule_field field)
{
	return policy.fields >> field & 1;
}

// The result comes from malloc, which is why only rules that need it bring us here.
static char *demangle_in_full(struct text symbol)
{
	int status;

	if (!__cxa_demangle || symbol.size < 2 || memcmp(symbol.data, "_Z", 2) != 0)
		return NULL;
	policy.scratch.size = 0;
	buffer_put(&policy.scratch, symbol.data, symbol.size);
	buffer_put(&policy.scratch, "", 1);
	if (policy.scratch.failed)
		return NULL;
	return __cxa_demangle((const char *)policy.scratch.data, NULL, NULL, &status);
}

// C++ names hold brackets, so a rule also matches its own text.
static bool name_matches(struct text glob, struct text name)
{
	return name.size && (glob_match(glob, name) || text_equal(glob, name));
}

struct verdict policy_judge(const struct subject *subject)
{
	struct text rules = buffer_text(&policy.rules), short_name = { 0 };
	struct verdict verdict = { .rank = filter_default_rank(rules) };
	char *full_name = NULL;
	size_t index = 0;

	if (subject->is_function && policy_uses(RULE_NAME)) {
		if (policy.has_signatures)
			full_name = demangle_in_full(subject->name);
		policy.scratch.size = 0;
		if (demangle_short(&policy.scratch, subject->name))
			short_name = buffer_text(&policy.scratch);
	}
	for (struct rule rule = { 0 }; filter_next(rules, &rule); index++) {
		bool matches;

		if (rule.field == RULE_NAME)
			matches = glob_match(rule.glob, subject->name) ||
				  name_matches(rule.glob, short_name) ||
				  name_matches(rule.glob, text_of(full_name));
		else
			matches = glob_match_path(rule.glob, rule.field == RULE_FILE
								     ? subject->file
								     : subject->module);
		if (!matches)
			continue;
		policy.matched.data[index] = true;
		verdict.rank = rule.rank;
		if (rule.subtree)
			verdict.root = rule.rank;
	}
	if (full_name)
		free(full_name);
	// A subtree that hides diverts its thread, so a site that shows need not watch for one.
	verdict.varies =
		verdict.root || (!verdict_shows(verdict) && policy.top_subtree[1] > verdict.rank);
	return verdict;
}
