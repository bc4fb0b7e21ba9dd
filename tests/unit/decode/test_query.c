// The query library on seeded traces, against figures that are worked out from the true calls.
#include <criterion/criterion.h>

#include "../random.h"
#include "compare/stats.h"
#include "model/checks.h"
#include "model/instances.h"
#include "model/paths.h"
#include "model/stacks.h"
#include "query/notices.h"
#include "query/select.h"
#include "replay/values.h"
#include "sample.h"

#define SEEDS 12
#define CALLS 1000

typedef struct query query_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(query_t, query_destroy)

// A list of one string, which lasts as long as @query.
static GPtrArray *list_of(const struct query *query, const char *text)
{
	GPtrArray *list = pool_pointers(query->pool, sentences_create());

	sentences_add(list, "%s", text);
	return list;
}

// What a user could ask for, in a form that is easy to apply to the true calls. Zero asks nothing.
struct wish {
	uint32_t thread, depth;
	char focus, hide, hide_below;
	uint64_t min;
	int number_above;
};

static struct wish draw_wish(uint64_t *random)
{
	struct wish wish = { 0 };
	uint32_t asks = random_below(random, 128);

	wish.thread = asks & 1 ? 1 + random_below(random, SAMPLE_THREADS) : 0;
	wish.depth = asks & 2 ? 1 + random_below(random, 6) : 0;
	wish.focus = (char)(asks & 4 ? 'a' + random_below(random, SAMPLE_NAMES) : 0);
	wish.hide = (char)(asks & 8 ? 'a' + random_below(random, SAMPLE_NAMES) : 0);
	wish.hide_below = (char)(asks & 16 ? 'a' + random_below(random, SAMPLE_NAMES) : 0);
	wish.min = asks & 32 ? 1 + random_below(random, 300) : 0;
	wish.number_above = asks & 64 ? 1 + (int)random_below(random, 7) : 0;
	return wish;
}

static void select_wish(struct query *query, const struct wish *wish)
{
	struct human min = human_printf("%dns", (int)wish->min);
	struct query_options options = { .depth = wish->depth, .min = wish->min ? min.text : NULL };

	if (wish->thread)
		options.threads = list_of(query, human_printf("%u", wish->thread).text);
	if (wish->focus)
		options.focus = list_of(query, human_printf("%c", wish->focus).text);
	if (wish->hide)
		options.hide = list_of(query, human_printf("%c", wish->hide).text);
	if (wish->hide_below) {
		options.hide = options.hide ?: pool_pointers(query->pool, sentences_create());
		sentences_add(options.hide, "%c/**", wish->hide_below);
	}
	if (wish->number_above)
		options.where = list_of(query, human_printf("number>%d", wish->number_above).text);
	cr_assert(query_select(query, &options, NULL));
}

// What a wish makes of one call.
struct standing {
	bool barred, in_focus, in_span, shown;
	uint32_t depth;   // among the shown calls
	int shown_caller; // the index of this call if it is shown, or else of the nearest above it
	unsigned open;    // a bit for the name of each shown call from the root to here
};

static struct standing standing_of(const struct wish *wish, const struct true_call *call, int index,
				   struct standing above)
{
	struct standing own = above;

	own.barred |= (wish->thread && call->thread + 1 != wish->thread) ||
		      call->name == wish->hide_below ||
		      (wish->depth && above.depth >= wish->depth) ||
		      call->end - call->start < wish->min;
	own.in_focus |= !wish->focus || call->name == wish->focus;
	own.in_span |= !wish->number_above || call->number > wish->number_above;
	own.shown = !own.barred && own.in_focus && own.in_span && call->name != wish->hide;
	if (own.shown) {
		own.depth++;
		own.shown_caller = index;
		own.open |= 1u << (call->name - 'a');
	}
	return own;
}

struct figures {
	uint64_t calls, total, self, max;
};

static void work_out(const struct sample *sample, const struct wish *wish,
		     struct figures by_name[SAMPLE_NAMES])
{
	g_autofree struct standing *standings = g_new(struct standing, sample->calls->len);

	for (int i = 0; i < (int)sample->calls->len; i++) {
		const struct true_call *call = sample_call(sample, i);
		struct standing above = call->parent < 0 ? (struct standing){ .shown_caller = -1 }
							 : standings[call->parent];
		struct figures *figures = &by_name[call->name - 'a'];
		uint64_t duration = call->end - call->start;

		standings[i] = standing_of(wish, call, i, above);
		if (!standings[i].shown)
			continue;
		figures->calls++;
		figures->total += standings[i].open == above.open ? 0 : duration;
		figures->self += duration;
		figures->max = max_u64(figures->max, duration);
		if (above.shown_caller >= 0)
			by_name[sample_call(sample, above.shown_caller)->name - 'a'].self -=
				duration;
	}
}

static void check_figures(struct query *query, const struct figures by_name[SAMPLE_NAMES],
			  const char *label)
{
	const struct profile *profile = profile_create(query);
	const struct paths *paths = paths_create(query, 0, NULL);

	EACH_POINTER (const struct name, name, query->run->names) {
		if (strlen(name->text) != 1)
			continue;

		const struct figures *expected = &by_name[name->text[0] - 'a'];
		const struct tally *tally = &profile->tallies[name->index];
		struct figures found = { tally->whole, tally->times.total, tally->times.self,
					 tally->max };
		uint64_t calls = 0, self = 0;

		cr_assert(!memcmp(&found, expected, sizeof(found)), "%s, name %s", label,
			  name->text);
		for (const struct path *path = paths->nodes + 1; path < paths->nodes + paths->count;
		     path++) {
			if (path->site->name == name && !path_is_back_edge(paths, path)) {
				calls += path->calls;
				self += path->times.self;
			}
		}
		cr_assert(calls == expected->calls && self == expected->self, "%s, paths to %s",
			  label, name->text);
	}
}

Test(query, any_mix_of_options_gives_the_true_figures)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(sample_t) sample = sample_create(seed, CALLS);
		uint64_t random = seed;

		for (int round = 0; round < 40; round++) {
			g_autoptr(query_t) query = query_create(sample->run);
			struct wish wish = round ? draw_wish(&random) : (struct wish){ 0 };
			struct figures by_name[SAMPLE_NAMES] = { 0 };

			query->walker.jobs = "5";
			select_wish(query, &wish);
			work_out(sample, &wish, by_name);
			check_figures(query, by_name,
				      human_printf("seed %d, round %d", (int)seed, round).text);
			cr_assert(round || query->walker.parts == 5);
		}
	}
}

Test(query, a_span_is_found_by_its_id_and_a_stack_by_its_time)
{
	g_autoptr(sample_t) sample = sample_create(4, CALLS);
	g_autoptr(query_t) query = query_create(sample->run);
	struct stack stack = { pool_array(query->pool, struct frame) };

	for (int i = 0; i < (int)sample->calls->len; i += 37) {
		const struct true_call *call = sample_call(sample, i);
		struct human id = human_printf("%u:%d", call->thread + 1, (int)call->id);
		struct found_span span;

		cr_assert(span_id_resolve(query, "--span", id.text, &span, NULL));
		cr_assert(span.start == call->start && span.end == call->end, "%s", id.text);
		stack_find(&stack, query, span.thread, &call->start);
		cr_assert_eq(stack.frames->len, call->depth, "%s", id.text);
		EACH_ELEMENT (const struct frame, frame, stack.frames) {
			cr_assert(frame->id == call->id && frame->begun == call->start);
			call = sample_call(sample, call->parent);
		}
	}
}

Test(query, the_longest_instances_come_first_with_their_last_values)
{
	g_autoptr(sample_t) sample = sample_create(5, CALLS);
	g_autoptr(query_t) query = query_create(sample->run);
	const struct instances *instances = instances_create(query, NULL, 4);
	uint64_t roots = 0;

	cr_assert_eq(instances->longest->len, 4);
	EACH_ELEMENT (const struct true_call, call, sample->calls) {
		unsigned rank = 0;

		if (call->depth > 1)
			continue;
		roots++;
		EACH_POINTER (const struct instance, instance, instances->longest) {
			const struct field *number = values_find(instance->values, "number");

			if (instance_duration(instance) <= call->end - call->start) {
				cr_assert(instance->frame.id == call->id &&
						  instance->thread->index == call->thread,
					  "rank %u", rank);
				cr_assert_eq(number ? (int)number->value.uint : -1, call->number);
				break;
			}
			rank++;
		}
	}
	cr_assert_eq(instances->count, roots);
}

Test(query, bad_options_come_back_as_errors_and_hints)
{
	g_autoptr(sample_t) sample = sample_create(6, CALLS);
	g_autoptr(query_t) lists = query_create(sample->run);
	const struct {
		struct query_options options;
		const char *error, *hint;
	} cases[] = {
		{ { .from = "soon" }, "--from: expected a duration" },
		{ { .from = "2us", .to = "1us" }, "--to 1us is not after --from" },
		{ { .from = "9s" }, NULL, "--from 9s is past the end" },
		{ { .threads = list_of(lists, "9") },
		  "--thread selects nothing",
		  "matches no thread" },
		{ { .focus = list_of(lists, "zz") }, "--focus selects nothing", "matches no name" },
		{ { .hide = list_of(lists, "zz") }, NULL, "matches no name" },
		{ { .spans = list_of(lists, "1") }, "expected a span's ID" },
		{ { .spans = list_of(lists, "1:999999") }, "thread 1 has no span 999999" },
		{ { .where = list_of(lists, "number") }, "expected KEY=VALUE" },
		{ { .where = list_of(lists, "number>x") }, "expected a number" },
		{ { .where = list_of(lists, "numbr=1") }, NULL, "did you mean 'number'?" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		g_autoptr(query_t) query = query_create(sample->run);
		g_autoptr(GError) error = NULL;

		cr_assert_eq(query_select(query, &cases[i].options, &error), !cases[i].error,
			     "case %zu", i);
		cr_assert(cases[i].error ? strstr(error->message, cases[i].error) != NULL : !error,
			  "case %zu", i);
		cr_assert_eq(query->hints->len, cases[i].hint != NULL, "case %zu", i);
		cr_assert(!cases[i].hint || strstr(query->hints->pdata[0], cases[i].hint),
			  "case %zu", i);
	}
}

Test(query, a_check_passes_fails_or_is_an_error)
{
	static const struct {
		const char *check;
		enum status status;
	} cases[] = { { "a.calls<1", STATUS_DONE },
		      { "a.calls>1", STATUS_DIFFERENT },
		      { "zz.calls>1", STATUS_ERROR } };
	g_autoptr(sample_t) sample = sample_create(7, CALLS);
	g_autoptr(query_t) query = query_create(sample->run);
	const struct profile *profile = profile_create(query);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		g_autoptr(GArray) checks =
			checks_parse(query, list_of(query, cases[i].check), NULL);
		g_autoptr(GPtrArray) verdicts = sentences_create();
		g_autoptr(GError) error = NULL;

		cr_assert_eq(checks_judge(query, checks, profile, verdicts, &error),
			     cases[i].status);
		cr_assert(cases[i].status == STATUS_ERROR ? error && !verdicts->len
							  : !error && verdicts->len == 1);
	}
	cr_assert_null(checks_parse(query, list_of(query, "a.calls>10%"), NULL));
}

Test(query, damage_is_news_only_to_the_query_that_met_it)
{
	g_autoptr(sample_t) sample = sample_create(8, CALLS);

	sample_damage(sample, 2, 1);

	g_autoptr(query_t) whole = query_create(sample->run);
	g_autoptr(query_t) first_thread = query_create(sample->run);

	select_wish(first_thread, &(struct wish){ .thread = 1 });
	profile_create(whole);
	profile_create(first_thread);

	g_autoptr(GArray) notices = query_notices(whole);
	g_autoptr(GArray) none = query_notices(first_thread);

	cr_assert(notices->len &&
		  strstr(g_array_index(notices, struct notice, 0).text, "is damaged"));
	cr_assert_eq(none->len, 0);
}

Test(query, stats_set_two_selections_of_one_run_side_by_side)
{
	g_autoptr(sample_t) sample = sample_create(9, CALLS);
	g_autoptr(query_t) a = query_create(sample->run);
	g_autoptr(query_t) b = query_create(sample->run);
	struct query *const pair[] = { a, b };
	struct figures by_name[2][SAMPLE_NAMES] = { 0 };

	for (uint32_t side = 0; side < 2; side++) {
		pair[side]->other = sample->run;
		select_wish(pair[side], &(struct wish){ .thread = side + 1 });
		work_out(sample, &(struct wish){ .thread = side + 1 }, by_name[side]);
	}

	const struct stats *stats = stats_create(pair, &(struct stats_options){ 0 }, NULL);

	cr_assert_eq(stats->rows->len, SAMPLE_NAMES);
	EACH_POINTER (const struct stats_row, row, stats->rows)
		for (int side = 0; side < 2; side++)
			cr_assert_eq(row->figures[side][MEASURE_SELF],
				     by_name[side][row->name->text[0] - 'a'].self);
}
