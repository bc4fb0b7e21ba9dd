// Opening and replaying seeded traces, against the truth that their generator knows.
#include <criterion/criterion.h>

#include "../random.h"
#include "read/open.h"
#include "replay/links.h"
#include "replay/marks.h"
#include "replay/parallel.h"
#include "sample.h"

#define SEEDS 12
#define CALLS 1500

static const struct selection everything;
static struct walker walker;

static void release_walker(void)
{
	unpacker_deinit(&walker.unpacker);
}

TestSuite(replay, .fini = release_walker);
TestSuite(parallel, .fini = release_walker);

static const struct true_call *truth_of(const struct sample *sample, const struct thread *thread,
					uint64_t id)
{
	int first = 0;

	// The calls are listed thread by thread, and each thread's ids count from 1.
	for (uint32_t i = 0; i < thread->index; i++)
		first += (int)(((const struct thread *)sample->run->threads->pdata[i])->events / 2);
	return sample_call(sample, first + (int)id - 1);
}

Test(open, a_run_knows_its_totals_from_the_heads_alone)
{
	g_autoptr(sample_t) sample = sample_create(1, CALLS);
	const struct run *run = sample->run;
	uint64_t end = 0;

	EACH_ELEMENT (const struct true_call, call, sample->calls)
		end = max_u64(end, call->end);
	cr_assert_eq(run->events, 2 * (uint64_t)sample->calls->len);
	cr_assert_eq(run->threads->len, SAMPLE_THREADS);
	cr_assert_geq(run->end, end);
	cr_assert_eq(run->warnings->len, 0);
	EACH_POINTER (const struct thread, thread, run->threads)
		cr_assert_gt(thread->chunks->len, 5);
}

Test(open, a_file_that_is_no_trace_is_an_error_that_says_why)
{
	static const char *const cases[][2] = {
		{ "/no/such.rtrace", "there is no trace at /no/such.rtrace" },
		{ "/proc/self/exe", "is not a librec trace" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		g_autoptr(GError) error = NULL;

		cr_assert_null(run_open((const char *[]){ cases[i][0], NULL }, NULL, &error));
		cr_assert(strstr(error->message, cases[i][1]), "%s", error->message);
	}
}

// Return: how many calls the replay gave. Each must be a true one, clipped to the window.
static unsigned check_calls(const struct sample *sample, const struct selection *selection,
			    enum replay_order order)
{
	struct replay *replay = replay_create(&walker, sample->run, selection, order);
	uint64_t to = selection->to ? selection->to : UINT64_MAX, time = 0;
	unsigned enters = 0, exits = 0;

	for (const struct event *event; (event = replay_next(replay)); time = event->time) {
		cr_assert(order != REPLAY_BY_TIME || event->time >= time);
		if (event->kind == EVENT_MARK)
			continue;

		const struct frame *frame = &event->stack[event->depth - 1];
		const struct true_call *call = truth_of(sample, event->thread, frame->id);
		uint32_t flags = (call->start < selection->from ? FRAME_EARLIER : 0) |
				 (call->end > to ? FRAME_LATER : 0);

		enters += event->kind == EVENT_ENTER;
		exits += event->kind == EVENT_EXIT;
		cr_assert(frame->site->name->text[0] == call->name && frame->depth == call->depth);
		cr_assert_eq(frame->start, max_u64(call->start, selection->from));
		if (event->kind == EVENT_EXIT || selection->lookahead)
			cr_assert(frame->end == min_u64(call->end, to) && frame->flags == flags);
		if (event->kind == EVENT_EXIT && !flags)
			cr_assert(frame->times.total == call->end - call->start &&
				  frame->times.self == call->self);
	}
	replay_destroy(replay);
	cr_assert_eq(enters, exits);
	return exits;
}

Test(replay, gives_every_true_call_in_either_order)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(sample_t) sample = sample_create(seed, CALLS);

		cr_assert_eq(check_calls(sample, &everything, REPLAY_BY_THREAD),
			     sample->calls->len);
		cr_assert_eq(check_calls(sample, &everything, REPLAY_BY_TIME), sample->calls->len);
	}
}

Test(replay, any_window_gives_the_calls_that_reach_into_it)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(sample_t) sample = sample_create(seed, CALLS);
		uint64_t random = seed;

		for (int round = 0; round < 20; round++) {
			// Every other window begins exactly at an event.
			const struct true_call *some =
				sample_call(sample, (int)random_below(&random, sample->calls->len));
			struct selection window = { some->end + (uint64_t)round % 2,
						    .lookahead = round % 4 < 2 };
			unsigned expected = 0;

			window.to = window.from + random_below(&random, 40000);
			EACH_ELEMENT (const struct true_call, call, sample->calls)
				expected += call->end >= window.from && call->start <= window.to;
			cr_assert_eq(check_calls(sample, &window, REPLAY_BY_THREAD), expected,
				     "seed %d, round %d", (int)seed, round);
		}
	}
}

Test(replay, repeated_marks_get_their_own_values_back)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(sample_t) sample = sample_create(seed, CALLS);
		struct replay *replay =
			replay_create(&walker, sample->run, &everything, REPLAY_BY_THREAD);
		unsigned seen = 0;

		for (const struct event *event; (event = replay_next(replay));) {
			if (event->kind != EVENT_MARK || event->mark.kind != MARK_COUNTER)
				continue;
			cr_assert_str_eq(event->mark.site->name->text, "level");
			cr_assert_eq(mark_value(&event->mark).sint,
				     g_array_index(sample->levels, int64_t, seen++));
		}
		cr_assert(seen == sample->levels->len && seen > 50);
		replay_destroy(replay);
	}
}

Test(replay, by_link_puts_each_call_under_the_one_that_handed_it_over)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(sample_t) sample = sample_create(seed, CALLS);
		struct replay *replay =
			replay_create(&walker, sample->run, &everything, REPLAY_BY_LINK);
		unsigned handed = 0;

		for (const struct event *event; (event = replay_next(replay));) {
			if (event->kind == EVENT_MARK && event->mark.kind == MARK_LINK_MADE)
				event->mark.link->user = event->stack[event->depth - 1].id;
			if (event->kind != EVENT_ENTER)
				continue;

			const struct frame *frame = &event->stack[event->depth - 1];
			const struct true_call *maker = sample_call(
				sample, truth_of(sample, event->thread, frame->id)->maker);

			cr_assert_eq(event->under ? event->under->user : 0, maker ? maker->id : 0);
			cr_assert(!maker || frame->depth == maker->depth + 1);
			handed += maker != NULL;
		}
		cr_assert_gt(handed, 0);
		replay_destroy(replay);
	}
}

Test(replay, a_trace_that_is_cut_anywhere_gives_true_calls_and_closes_the_rest)
{
	g_autoptr(sample_t) sample = sample_create(3, CALLS);
	const struct thread *first = sample->run->threads->pdata[0];
	uint64_t least = thread_chunk(first, 0)->offset, events = UINT64_MAX;

	// Only the first thread is left, so that its calls are the first of the sample.
	for (uint64_t size = thread_chunk(first, first->chunks->len - 1)->offset; size > least;
	     size -= min_u64(size, 97)) {
		sample_cut(sample, size);

		struct replay *replay =
			replay_create(&walker, sample->run, &everything, REPLAY_BY_THREAD);
		uint64_t recorded = 0;

		for (const struct event *event; (event = replay_next(replay));) {
			if (event->kind != EVENT_EXIT)
				continue;

			const struct frame *frame = &event->stack[event->depth - 1];
			const struct true_call *call = sample_call(sample, (int)frame->id - 1);

			cr_assert_eq(frame->start, call->start);
			cr_assert(frame->flags == FRAME_OPEN ? frame->end < call->end
							     : frame->end == call->end);
			recorded += frame->flags ? 1 : 2;
		}
		replay_destroy(replay);
		cr_assert(recorded == sample->run->events && recorded <= events &&
			  sample->run->warnings->len);
		events = recorded;
	}
}

// A digest of all that a visitor may use, in order.
struct digest {
	uint64_t hash;
	size_t events, general, limit;
};

static ALWAYS_INLINE void digest_frame(void *data, struct frame *frame, struct frame *parent)
{
	struct digest *digest = data;
	const uint64_t words[] = { frame->site->id,
				   frame->name,
				   frame->id,
				   frame->start,
				   frame->end,
				   frame->times.total,
				   frame->times.total ? frame->times.self : 0,
				   frame->flags,
				   frame->depth,
				   frame->user++,
				   parent->id,
				   parent->id ? parent->user++ : 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		digest->hash = mix_u64(digest->hash + words[i]);
	digest->events++;
}

static ALWAYS_INLINE void digest_event(void *data, const struct event *event)
{
	((struct digest *)data)->general += event->kind != EVENT_MARK;
}

static ALWAYS_INLINE size_t digest_room(const void *data)
{
	const struct digest *digest = data;

	return digest->limit - digest->events;
}

// Visits the whole run, but stops after each @batch events.
static struct digest digest_run(const struct run *run, const struct selection *selection,
				size_t batch)
{
	static const struct visitor plain = { digest_frame, digest_frame, digest_event,
					      digest_room };
	static const struct visitor ahead = { digest_frame, digest_frame, digest_event, digest_room,
					      true };
	struct replay *replay = replay_create(&walker, run, selection, REPLAY_BY_THREAD);
	struct digest digest = { .limit = batch };

	while (selection->lookahead ? replay_visit(replay, &ahead, &digest)
				    : replay_visit(replay, &plain, &digest)) {
		cr_assert_eq(digest.events, digest.limit);
		digest.limit += batch;
	}
	replay_destroy(replay);
	return digest;
}

Test(replay, the_fast_loop_gives_what_the_general_way_gives)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(sample_t) sample = sample_create(seed, CALLS);
		struct selection selection = { .from = seed % 3 * 20000, .lookahead = seed % 2 };
		struct digest fast = digest_run(sample->run, &selection, SIZE_MAX);
		struct digest batched = digest_run(sample->run, &selection, 1 + seed * 3);

		selection.every_event = true;

		struct digest general = digest_run(sample->run, &selection, SIZE_MAX);

		cr_assert(general.general == general.events && fast.general < fast.events / 2);
		cr_assert(fast.hash == general.hash && batched.hash == general.hash, "seed %d",
			  (int)seed);
	}
}

Test(replay, every_kind_of_mark_that_it_gives_has_a_word)
{
	for (enum mark_kind kind = MARK_FIRST_OPTIONAL; kind <= MARK_SUSPEND; kind++) {
		const struct mark_type *type = mark_type(&(struct mark){ kind });

		cr_assert_not_null(type->word, "kind %d", kind);
		cr_assert_eq(type->span_key != NULL, mark_is_about_span(kind), "%s", type->word);
		cr_assert(!type->marker.category || type->marker.title ||
			  type->marker.fields[0].key);
	}
	cr_assert_null(mark_type(&(struct mark){ MARK_SUSPEND + 50 })->word);
}

// The simplest figures that need every hook of a reducer.
struct sums {
	uint64_t calls, self, adopted, merged;
};

static void *sums_create(G_GNUC_UNUSED void *context)
{
	return g_new0(struct sums, 1);
}

static ALWAYS_INLINE void sums_leave(void *data, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct sums *sums = data;

	sums->calls++;
	sums->self += frame->times.self * (frame->name + 1);
}

static void sums_take(void *sums, struct replay *replay)
{
	static const struct visitor visitor = { .leave = sums_leave };

	replay_visit(replay, &visitor, sums);
}

static void sums_give_up(void *sums, struct frame *frame, G_GNUC_UNUSED struct frame *parent)
{
	((struct sums *)sums)->self -= times_in_children(frame->times) * (frame->name + 1);
}

static void sums_adopt(void *sums, G_GNUC_UNUSED struct frame *frame,
		       G_GNUC_UNUSED struct frame *parent)
{
	((struct sums *)sums)->adopted++;
}

static void sums_merge(void *data, const void *next)
{
	const struct sums *more = next;
	struct sums *sums = data;

	*sums = (struct sums){ sums->calls + more->calls, sums->self + more->self,
			       sums->adopted + more->adopted, sums->merged + 1 };
}

static struct sums reduce(const struct run *run, const struct selection *selection,
			  const char *jobs)
{
	static const struct reducer reducer = { sums_create,  g_free,     sums_take,
						sums_give_up, sums_adopt, sums_merge };

	walker.jobs = jobs;

	g_autofree struct sums *sums = parallel_reduce(&walker, run, selection, &reducer, NULL);

	return *sums;
}

Test(parallel, the_result_comes_from_as_many_parts_as_were_asked_for)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(sample_t) sample = sample_create(seed, CALLS);
		struct sums whole = reduce(sample->run, &everything, "1");

		cr_assert(walker.parts == 1 && whole.calls == sample->calls->len);
		for (unsigned jobs = 2; jobs <= 8; jobs += 3) {
			struct sums sums =
				reduce(sample->run, &everything, human_printf("%u", jobs).text);

			cr_assert(walker.parts == jobs && sums.merged == jobs - 1,
				  "seed %d: %u parts, not %u", (int)seed, walker.parts, jobs);
			cr_assert(sums.calls == whole.calls && sums.self == whole.self);
			cr_assert(jobs < 8 || sums.adopted, "no cut fell inside a call");
		}
	}
}

Test(parallel, a_window_is_read_as_one_part)
{
	g_autoptr(sample_t) sample = sample_create(1, CALLS);
	struct sums sums = reduce(sample->run, &(struct selection){ .from = 5000 }, "4");

	cr_assert(walker.parts == 1 && !sums.merged && sums.calls);
}

Test(parallel, damage_is_read_again_as_one_part_and_counted_once)
{
	g_autoptr(sample_t) sample = sample_create(2, CALLS);
	g_autoptr(GPtrArray) warnings = walker.warnings = sentences_create();

	sample_damage(sample, 1, 3);

	struct sums whole = reduce(sample->run, &everything, "1");
	uint64_t damaged = walker.anomalies.damaged;
	struct sums sums = reduce(sample->run, &everything, "4");

	cr_assert(walker.parts == 1 && sums.calls == whole.calls && sums.self == whole.self);
	cr_assert(damaged && walker.anomalies.damaged == damaged);
	cr_assert(warnings->len == 1 && strstr(warnings->pdata[0], "is damaged at offset"));
	cr_assert_eq(sample->run->warnings->len, 0);
}
