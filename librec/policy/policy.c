#include "policy/policy.h"

#include <stdlib.h>

#include "policy/demangle.h"
#include "policy/sample.h"
#include "policy/subtree.h"
#include "recording/message.h"

#define RULE_SHOWN_MAX 200
#define RANK_NEVER (UINT32_MAX - 1)

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): of the C++ runtime
char *__cxa_demangle(const char *symbol, char *out, size_t *size, int *status)
	__attribute__((weak));

static struct {
	struct choices choices; // all but the filter
	char trigger[CHOICE_NAME_MAX];
	struct buffer rules;
	struct buffer matched;   // a byte for each rule
	struct buffer scratch;   // for names
	unsigned fields;         // a bit for each enum rule_field in use
	bool has_signatures;     // some rule spells out parameters or template arguments
	uint32_t top_subtree[2]; // the highest rank of a subtree rule that hides, and that shows
	uint32_t top_shown;      // the highest rank of any rule that shows
	bool sampled_matched, trigger_matched;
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

void policy_set_filter(struct text rules)
{
	policy.rules.size = policy.matched.size = 0;
	policy.fields = policy.top_subtree[0] = policy.top_subtree[1] = 0;
	policy.top_shown = 1;
	policy.has_signatures = false;
	if (rules.size && buffer_reserve(&policy.matched, rules.size))
		buffer_put(&policy.rules, rules.data, rules.size);
	for (struct rule rule = { 0 }; filter_next(buffer_text(&policy.rules), &rule);) {
		buffer_put(&policy.matched, "", 1);
		policy.fields |= 1u << rule.field;
		policy.has_signatures |= rule.field == RULE_NAME && spells_signature(rule.glob);
		if (rule.rank & 1)
			policy.top_shown = rule.rank;
		if (rule.subtree)
			policy.top_subtree[rule.rank & 1] = rule.rank;
	}
}

struct text policy_filter(void)
{
	policy.scratch.size = 0;
	for (struct rule rule = { 0 }; filter_next(buffer_text(&policy.rules), &rule);) {
		if (policy.scratch.size)
			buffer_put(&policy.scratch, ",", 1);
		buffer_put(&policy.scratch, rule.text.data, rule.text.size);
	}
	return buffer_text(&policy.scratch);
}

void policy_set_choices(const struct choices *choices)
{
	policy.choices = *choices;
	sample_set_rate(choices->sample);
}

void policy_reset(const struct settings *settings)
{
	policy.sampled_matched = policy.trigger_matched = false;
	memcpy(policy.trigger, settings->trigger.name, sizeof(policy.trigger));
	policy_set_filter(buffer_text(&settings->filter));
	policy_set_choices(&settings->choices);
	policy_leave_subtrees();
}

void policy_leave_subtrees(void)
{
	subtree_forget_all(policy.top_shown);
}

const struct choices *policy_choices(void)
{
	return &policy.choices;
}

void policy_warn_of_idle_rules(void)
{
	struct text first = { 0 };
	size_t index = 0, idle = 0;

	for (struct rule rule = { 0 }; filter_next(buffer_text(&policy.rules), &rule);) {
		if (!policy.matched.data[index++] && !idle++)
			first = rule.text;
	}
	if (policy.choices.sampled[0] && !policy.sampled_matched)
		message("nothing was sampled, since no span named '%s' ran",
			policy.choices.sampled);
	if (policy.trigger[0] && !policy.trigger_matched)
		message("the trigger watched nothing, since no span named '%s' ran",
			policy.trigger);
	if (idle == 1)
		message("the filter rule '%.*s' matched nothing that ran", RULE_SHOWN_MAX,
			first.data);
	else if (idle)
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

// @full without its return type and parameters: "twice<int>" of "int twice<int>(int)".
static struct text instance_of(struct text full)
{
	size_t at = full.size, end = 0;

	while (at && full.data[at - 1] != ')')
		at--;
	for (int depth = 0; at && (depth || full.data[at - 1] != ' '); at--) {
		char c = full.data[at - 1];

		depth += (c == ')' || c == '>') - (c == '(' || c == '<');
		if (!depth && !end)
			end = at - 1;
	}
	return end > at ? (struct text){ full.data + at, end - at } : (struct text){ 0 };
}

// C++ names hold brackets, so a rule also matches its own text.
static bool name_matches(struct text glob, struct text name)
{
	return name.size && (glob_match(glob, name) || text_equal(glob, name));
}

// All that a subject is called.
struct names {
	struct text given, brief, instance, full;
};

static bool names_match(struct text glob, const struct names *names)
{
	return glob_match(glob, names->given) || name_matches(glob, names->brief) ||
	       name_matches(glob, names->instance) || name_matches(glob, names->full);
}

static struct verdict apply_rules(const struct subject *subject, const struct names *names)
{
	struct text rules = buffer_text(&policy.rules);
	struct verdict verdict = { .rank = filter_default_rank(rules) };
	size_t index = 0;

	for (struct rule rule = { 0 }; filter_next(rules, &rule); index++) {
		bool matches;

		if (rule.field == RULE_NAME)
			matches = names_match(rule.glob, names) ||
				  name_matches(rule.glob, subject->scope);
		else
			matches = glob_match_path(rule.glob, rule.field == RULE_FILE
								     ? subject->file
								     : subject->module);
		if (!matches)
			continue;
		policy.matched.data[index] = true;
		verdict.rank = rule.rank;
		if (rule.subtree && !subject->is_mark)
			verdict.root = rule.rank;
	}
	// A subtree that hides diverts its thread, so a site that shows need not watch for one.
	verdict.varies =
		verdict.root || (!verdict_shows(verdict) && policy.top_subtree[1] > verdict.rank);
	return verdict;
}

struct verdict policy_judge(const struct subject *subject)
{
	const struct choices *choices = &policy.choices;
	struct names names = { .given = subject->name };
	char *full_name = NULL;

	if (subject->is_function &&
	    (policy_uses(RULE_NAME) || choices->sampled[0] || policy.trigger[0])) {
		if (policy.has_signatures)
			names.full = text_of(full_name = demangle_in_full(subject->name));
		names.instance = instance_of(names.full);
		policy.scratch.size = 0;
		if (demangle_short(&policy.scratch, subject->name))
			names.brief = buffer_text(&policy.scratch);
	}

	struct verdict verdict = apply_rules(subject, &names);

	// Below the level, no subtree shows it.
	if (max_u64(subject->level, REC_TRACE) < choices->level)
		verdict = (struct verdict){ .rank = RANK_NEVER,
					    .root = verdict.root,
					    .varies = verdict.root };
	if (choices->sample > 1 && (verdict_shows(verdict) || verdict.varies)) {
		verdict.varies = true;
		verdict.samples =
			!subject->is_mark &&
			(!choices->sampled[0] || names_match(text_of(choices->sampled), &names));
	}
	verdict.triggers = !subject->is_mark && policy.trigger[0] &&
			   names_match(text_of(policy.trigger), &names);
	policy.sampled_matched |= verdict.samples;
	policy.trigger_matched |= verdict.triggers;
	if (full_name)
		free(full_name);
	return verdict;
}
