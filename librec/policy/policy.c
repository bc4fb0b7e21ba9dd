#include "policy/policy.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/now.h"
#include "common/base/sparse.h"
#include "common/elf/rust.h"
#include "common/elf/symtab.h"
#include "policy/demangle.h"
#include "policy/demangle_full.h"
#include "policy/sample.h"
#include "policy/subtree.h"
#include "recording/message.h"
#include "recording/rcu.h"

#define RULE_SHOWN_MAX 200
#define RANK_NEVER (UINT32_MAX - 1)

// A filter in force. It never changes, but is replaced.
struct filter {
	struct text rules;       // in `bytes`
	unsigned fields;         // a bit for each enum rule_field in use
	bool has_signatures;     // some rule spells out parameters or template arguments
	bool needs_symbols;      // see policy_needs_symbols()
	uint32_t top_subtree[2]; // the highest rank of a subtree rule that hides, and that shows
	uint32_t first_subtree;  // the lowest of one that shows
	uint32_t top_shown;      // the highest rank of any rule that shows
	char bytes[];
};

// The head of each published object.
struct published {
	struct published *next; // among those that have been replaced
	size_t size;
};

static const struct filter no_filter = { .top_shown = 1 };
static const struct choices no_choices = { .level = 1, .sample = 1 };
static struct triggers_in_force no_triggers; // not const, so that it takes no room in the file

// Under the registry's lock. The first three may also be read in an RCU read section.
static struct {
	const struct filter *filter;
	const struct choices *choices;
	const struct triggers_in_force *triggers;
	struct published *replaced;
	struct buffer matched;     // a byte for each rule
	struct buffer brief, full; // of the name that is being judged
	bool sampled_matched;
	uint32_t triggers_matched; // a bit for each
} policy = { &no_filter, &no_choices, &no_triggers };

static _Atomic uint32_t triggers_version;
// By site, of _Atomic uint64_t: a version, and below it the bits of the triggers that name the
// site.
static struct sparse site_triggers;
static _Atomic uint64_t triggers_match_count;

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

static void *published_alloc(size_t size)
{
	struct published *head = pages_alloc(sizeof(*head) + size);

	if (!head)
		return NULL;
	head->size = sizeof(*head) + size;
	return head + 1;
}

// Frees @object, and all that were replaced before it, unless a reader may still have one.
static void retire(const void *object)
{
	if (object != &no_filter && object != &no_choices && object != &no_triggers) {
		struct published *head = (struct published *)object - 1;

		head->next = policy.replaced;
		policy.replaced = head;
	}
	for (struct published *head; (head = policy.replaced) && !rcu_has_readers();) {
		policy.replaced = head->next;
		pages_free(head, head->size);
	}
}

bool policy_set_filter(struct text rules)
{
	const struct filter *old = policy.filter;
	struct filter *filter = published_alloc(sizeof(*filter) + rules.size + 1);

	if (!filter || !buffer_reserve(&policy.matched, rules.size))
		return false;
	text_copy(filter->bytes, rules.size + 1, rules);
	filter->rules = (struct text){ filter->bytes, rules.size };
	filter->top_shown = 1;
	policy.matched.size = 0;
	for (struct rule rule = { 0 }; filter_next(filter->rules, &rule);) {
		buffer_put(&policy.matched, "", 1);
		filter->fields |= 1u << rule.field;
		filter->has_signatures |= rule.field == RULE_NAME && spells_signature(rule.glob);
		filter->needs_symbols |= rule.field == RULE_NAME &&
					 !memmem(rule.glob.data, rule.glob.size, "+0x", 3);
		if (rule.rank & 1)
			filter->top_shown = rule.rank;
		if (rule.subtree && rule.rank & 1 && !filter->first_subtree)
			filter->first_subtree = rule.rank;
		if (rule.subtree)
			filter->top_subtree[rule.rank & 1] = rule.rank;
	}
	rcu_publish(policy.filter, filter);
	retire(old);
	return true;
}

bool policy_set_choices(const struct choices *given)
{
	const struct choices *old = policy.choices;
	struct choices *choices = published_alloc(sizeof(*choices));

	if (!choices)
		return false;
	*choices = *given;
	rcu_publish(policy.choices, choices);
	retire(old);
	sample_set_rate(choices->sample);
	return true;
}

bool policy_set_triggers(const struct trigger_list *list)
{
	const struct triggers_in_force *old = policy.triggers;

	if (!list->count && !old->list.count)
		return true;

	struct triggers_in_force *triggers = published_alloc(sizeof(*triggers));

	if (!triggers)
		return false;
	triggers->version = old->version + 1;
	triggers->since_ns = clock_now_ns();
	triggers->list = *list;
	rcu_publish(policy.triggers, triggers);
	// ORDER(triggers_count:A), pairs with triggers_check:A. The triggers come first.
	atomic_store(&triggers_version, triggers->version);
	retire(old);
	policy.triggers_matched = 0;
	return true;
}

bool policy_reset(const struct settings *settings)
{
	bool done = policy_set_filter(buffer_text(&settings->filter)) &&
		    policy_set_choices(&settings->choices) &&
		    policy_set_triggers(&settings->triggers);

	policy.sampled_matched = false;
	policy_leave_subtrees();
	return done;
}

void policy_leave_subtrees(void)
{
	subtree_forget_all(policy.filter->top_shown);
}

const struct choices *policy_choices(void)
{
	return rcu_read(policy.choices);
}

const struct triggers_in_force *policy_triggers(void)
{
	return rcu_read(policy.triggers);
}

uint32_t policy_triggers_version(void)
{
	// ORDER(triggers_check:A), pairs with triggers_count:A.
	return atomic_load(&triggers_version);
}

uint32_t policy_triggers_of(uint32_t site, uint32_t version)
{
	_Atomic uint64_t *known = sparse_find(&site_triggers, site, sizeof(*known));
	// Relaxed: it leads to no other memory.
	uint64_t word = known ? atomic_load_explicit(known, memory_order_relaxed) : 0;

	return word >> 32 == version ? (uint32_t)word : 0;
}

uint64_t policy_triggers_match_count(void)
{
	// ORDER(matches_check:A), pairs with matches_count:A.
	return atomic_load(&triggers_match_count);
}

void policy_put_filter(struct buffer *out)
{
	struct text rules = rcu_read(policy.filter)->rules;

	for (struct rule rule = { 0 }; filter_next(rules, &rule);) {
		if (rule.text.data != rules.data)
			buffer_put(out, ",", 1);
		buffer_put(out, rule.text.data, rule.text.size);
	}
}

void policy_warn_of_idle_rules(void)
{
	struct text first = { 0 };
	size_t index = 0, idle = 0;

	for (struct rule rule = { 0 }; filter_next(policy.filter->rules, &rule);) {
		if (!policy.matched.data[index++] && !idle++)
			first = rule.text;
	}
	if (policy.choices->sampled[0] && !policy.sampled_matched)
		message("nothing was sampled in this process, where no span named '%s' ran",
			policy.choices->sampled);
	for (size_t i = 0; i < policy.triggers->list.count; i++)
		if (!(policy.triggers_matched >> i & 1))
			message("the trigger watched nothing in this process, where no span named "
				"'%s' ran",
				policy.triggers->list.items[i].name);
	if (idle == 1)
		message("the filter rule '%.*s' matched nothing that ran in this process",
			RULE_SHOWN_MAX, first.data);
	else if (idle)
		message("the filter rule '%.*s' and %zu more matched nothing that ran in this "
			"process",
			RULE_SHOWN_MAX, first.data, idle - 1);
}

bool policy_uses(enum rule_field field)
{
	return policy.filter->fields >> field & 1;
}

bool policy_needs_symbols(void)
{
	return policy.filter->needs_symbols;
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
	struct text rules = policy.filter->rules;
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
	// Inside a subtree that hides, every probe asks the library, so a site that shows need not
	// watch for one.
	verdict.varies = verdict.root ||
			 (!verdict_shows(verdict) && policy.filter->top_subtree[1] > verdict.rank);
	verdict.follows = !verdict_shows(verdict) && policy.filter->first_subtree > verdict.rank;
	return verdict;
}

static void put_place(struct buffer *out, struct text path, uint64_t address)
{
	const char *slash = memrchr(path.data, '/', path.size);
	size_t start = slash ? (size_t)(slash + 1 - path.data) : 0;
	char offset[sizeof("+0x") + 2 * sizeof(address)];

	buffer_put(out, path.data + start, path.size - start);
	buffer_put(out, offset, (size_t)snprintf(offset, sizeof(offset), "+0x%" PRIx64, address));
}

// Those by which rectrace shows the function. They last until the next call.
static struct names names_of_function(const struct subject *subject)
{
	struct names names = { .given = subject->name };
	struct text part = symbol_part(subject->name);
	bool is_rust = rust_is_symbol(subject->name);

	policy.brief.size = policy.full.size = 0;
	if (!subject->name.size && subject->module.size) {
		put_place(&policy.brief, subject->module, subject->address);
		return (struct names){ .given = buffer_text(&policy.brief) };
	}
	if ((is_rust || policy.filter->has_signatures) &&
	    demangle_full(&policy.full, subject->name))
		names.full = buffer_text(&policy.full);
	if (is_rust && names.full.size)
		rust_put_short(&policy.brief, names.full);
	else if (demangle_short(&policy.brief, subject->name))
		buffer_put(&policy.brief, part.data, part.size);
	else
		policy.brief.size = 0;
	names.brief = buffer_text(&policy.brief);
	if (!is_rust)
		names.instance = instance_of(names.full);
	return names;
}

static void match_triggers(uint32_t site, const struct names *names)
{
	const struct triggers_in_force *triggers = policy.triggers;
	_Atomic uint64_t *known;
	uint32_t bits = 0;

	for (uint32_t i = 0; i < triggers->list.count; i++)
		bits |= (uint32_t)names_match(text_of(triggers->list.items[i].name), names) << i;
	policy.triggers_matched |= bits;
	if (!bits || !(known = sparse_get(&site_triggers, site, sizeof(*known))))
		return;
	// Relaxed: see policy_triggers_of().
	atomic_store_explicit(known, (uint64_t)triggers->version << 32 | bits,
			      memory_order_relaxed);
	// ORDER(matches_count:A), pairs with matches_check:A. The bits come first.
	atomic_fetch_add(&triggers_match_count, 1);
}

void policy_judge_triggers(const struct subject *subject)
{
	struct names names = subject->is_function ? names_of_function(subject)
						  : (struct names){ .given = subject->name };

	match_triggers(subject->site, &names);
}

struct verdict policy_judge(const struct subject *subject)
{
	const struct choices *choices = policy.choices;
	struct names names = { .given = subject->name };

	if (subject->is_function &&
	    (policy_uses(RULE_NAME) || choices->sampled[0] || policy.triggers->list.count))
		names = names_of_function(subject);

	struct verdict verdict = apply_rules(subject, &names);

	// Below the level, no subtree shows it.
	if (max_u64(subject->level, REC_TRACE) < choices->level)
		verdict = (struct verdict){ .rank = RANK_NEVER,
					    .root = verdict.root,
					    .varies = verdict.root };
	if (choices->sample > 1 && (verdict_shows(verdict) || verdict.varies)) {
		verdict.samples =
			!subject->is_mark &&
			(!choices->sampled[0] || names_match(text_of(choices->sampled), &names));
		// A sample that is left out closes the ring to functions, as a hiding subtree does.
		verdict.varies |= verdict.samples || !subject->is_function;
	}
	if (!subject->is_mark)
		match_triggers(subject->site, &names);
	policy.sampled_matched |= verdict.samples;
	return verdict;
}
