#include "policy/policy.h"

#include <criterion/criterion.h>
#include <fnmatch.h>
#include <stdio.h>

#include "policy/sample.h"
#include "policy/subtree.h"
#include "random.h"
#include "recording/rcu.h"

static struct flow own, task;

static void set(const char *option, const char *value)
{
	static struct settings settings = { .choices = { .level = 1, .sample = 1 } };
	char problem[PROBLEM_MAX];

	cr_assert(settings_apply(&settings, setting_find(option), option, value, problem));
	cr_assert(policy_reset(&settings));
	self.flow = &own;
}

static struct verdict judge(const char *name)
{
	return policy_judge(&(struct subject){ .name = text_of(name), .is_function = true });
}

// Return: whether the call is recorded.
static bool enter(const char *name, uintptr_t sp)
{
	subtree_enter(judge(name), (uint32_t)name[0], sp, false);
	return subtree_shows(judge(name));
}

Test(policy, globs_match_as_the_shells_do)
{
	static const char *const parts[] = { "a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "\\*" };
	uint64_t state = 1;

	for (int round = 0; round < 50000; round++) {
		char glob[64] = "", text[8] = "", *end = glob;

		for (uint32_t i = random_below(&state, 6); i; i--)
			end = stpcpy(end, parts[random_below(&state, ARRAY_SIZE(parts))]);
		for (uint32_t i = random_below(&state, 6); i--;)
			text[i] = "abc*"[random_below(&state, 4)];
		if (glob_match(text_of(glob), text_of(text)) != !fnmatch(glob, text, 0))
			cr_assert_fail("'%s' against '%s'", glob, text);
	}
}

// The rule in the manual, worked out afresh for each call: the last that matches the function
// itself, or that names a subtree which it is in.
static bool is_shown(const char rules[][8], size_t count, const char *path)
{
	bool shown = rules[0][0] == '-';

	for (size_t i = 0; i < count; i++) {
		const char *name = rules[i] + (rules[i][0] == '-');

		if (name[1] ? !!strchr(path, name[0]) : path[strlen(path) - 1] == name[0])
			shown = name == rules[i];
	}
	return shown;
}

Test(policy, the_last_rule_that_matches_decides_in_any_tree)
{
	for (uint64_t seed = 0; seed < 500; seed++) {
		char rules[6][8], list[64], path[32] = "", *end = list;
		uint64_t state = seed;
		size_t count = 1 + random_below(&state, 6), depth = 0;

		for (size_t i = 0; i < count; i++) {
			snprintf(rules[i], sizeof(rules[i]), "%s%c%s",
				 random_below(&state, 2) ? "-" : "", 'a' + random_below(&state, 5),
				 random_below(&state, 2) ? "/**" : "");
			end = stpcpy(stpcpy(end, rules[i]), ",");
		}
		set("filter", list);
		for (int step = 0; step < 200 || depth; step++) {
			if (depth && (step >= 200 || depth == 30 || random_below(&state, 2))) {
				subtree_return(1000 - depth);
				path[--depth] = '\0';
				continue;
			}
			path[depth++] = (char)('a' + random_below(&state, 5));
			if (enter(path + depth - 1, 1000 - depth) != is_shown(rules, count, path))
				cr_assert_fail("%s under %s", path, list);
		}
		cr_assert(!own.subtrees.depth && self.view == VIEW_OUTSIDE);
	}
}

Test(policy, cxx_names_match_short_by_instance_and_in_full)
{
	static const char *const rules[] = { "ns::twice", "ns::twice<int>",
					     "int ns::twice<int>(int)" };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		set("filter", rules[i]);
		cr_assert(verdict_shows(judge("_ZN2ns5twiceIiEET_S1_")), "%s", rules[i]);
		cr_assert_eq(verdict_shows(judge("_ZN2ns5twiceIdEET_S1_")), !i, "%s", rules[i]);
	}
}

Test(policy, no_subtree_shows_what_is_below_the_level)
{
	set("filter", "a/**");
	cr_assert(enter("a", 100) && enter("b", 90));
	set("level", "info");
	cr_assert(!enter("a", 80) && !enter("b", 70));
}

Test(policy, sampling_keeps_one_outermost_call_in_n_with_all_that_it_calls)
{
	int kept = 0;

	set("sample", "10");
	for (int i = 0; i < 100; i++) {
		bool shown = enter("a", 100);

		cr_assert_eq(enter("b", 90), shown);
		subtree_unwind(0, 101);
		kept += shown;
	}
	cr_assert_eq(kept, 10);
}

Test(policy, a_task_begins_in_its_makers_subtree_and_keeps_its_own)
{
	set("filter", "a/**,-b/**");
	enter("a", 100);
	subtree_inherit(&task);
	subtree_return(100);
	self_enter_task(&task);
	cr_assert(enter("c", 500) && !enter("b", 490));
	self_leave_task();
	cr_assert(self.view == VIEW_OUTSIDE && !enter("c", 100) && enter("a", 100));
	self_enter_task(&task);
	cr_assert(self.view == subtree_epoch && !enter("c", 480));
}

Test(policy, what_a_reader_holds_outlasts_its_replacement)
{
	set("level", "warn");
	rcu_enter();

	const struct choices *held = policy_choices();

	for (int i = 0; i < 10; i++)
		set("level", "debug");
	cr_assert(held->level == REC_WARN && policy_choices()->level == REC_DEBUG);
	rcu_exit();
	set("level", "debug");
	cr_assert(!rcu_has_readers());
}
