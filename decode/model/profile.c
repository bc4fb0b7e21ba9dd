#include "model/profile.h"

#include "replay/parallel.h"
#include "replay/probe_clock.h"

// Most calls are short ones of a few names. Such a call only adds one to a count for its name and
// duration, and the counts go into the figures later.
#define PENDING_SIZE 1024
#define BUSY_CALLS 256
#define BUSY_NAMES_MAX 2048
// In frame->user: it has called a name whose times are estimates. No sum of costs gets this high.
#define CALLS_ESTIMATED (1ull << 63)

// Counts a call that has @flags. Return: whether its duration is whole despite them.
static bool tally_flagged_call(struct tally *tally, uint32_t flags)
{
	tally->flags |= flags;
	tally->open += !!(flags & FRAME_OPEN);
	tally->earlier += (flags & (FRAME_EARLIER | FRAME_OPEN)) == FRAME_EARLIER;
	tally->unwound += !!(flags & FRAME_UNWOUND);
	tally->partial += !!(flags & FRAME_NOT_WHOLE);
	return !(flags & FRAME_NOT_WHOLE);
}

// Counts calls as if they were outermost and made no others. The visitors correct for that.
static void tally_add_calls(struct tally *tally, uint64_t duration, uint64_t calls, bool whole)
{
	tally->times.total += duration * calls;
	tally->times.self += duration * calls;
	tally->probes += calls * tally->event_ps;
	if (whole)
		tally_add_duration(tally, duration, calls);
}

static void tally_add_call(struct profile *profile, struct tally *tally, uint64_t duration,
			   uint32_t flags)
{
	tally_add_calls(tally, duration, 1, !flags || tally_flagged_call(tally, flags));
	if (duration < PENDING_SIZE && !tally->pending && tally->whole >= BUSY_CALLS &&
	    profile->busy_names < BUSY_NAMES_MAX) {
		tally->pending = g_new0(uint16_t, PENDING_SIZE);
		tally->pending_size = PENDING_SIZE;
		profile->busy_names++;
	}
}

static void add_pending(struct tally *tally, const uint16_t *pending)
{
	for (uint32_t duration = 0; pending && duration < PENDING_SIZE; duration++)
		if (pending[duration])
			tally_add_calls(tally, duration, pending[duration], true);
}

// The state of take_events(). It is a local, so that the compiler can keep it in registers.
struct counting {
	struct profile *profile;
	struct tally *tallies;
	uint64_t spent; // by the probes of all calls so far
};

// frame->user sums `event_ps` over the calls that the frame makes. An outermost call subtracts what
// has been spent so far from `probes` when it opens, and adds that when it closes.
static ALWAYS_INLINE void open_call(struct tally *tally, uint64_t spent)
{
	if (likely(!tally->depth++))
		tally->probes -= spent;
}

static ALWAYS_INLINE void close_call(struct tally *tally, const struct frame *frame, uint64_t spent)
{
	tally->times.self -= times_in_children(frame->times);
	tally->children += frame->user;
	tally->given |= frame->user;
	if (likely(!--tally->depth))
		tally->probes += spent;
}

static ALWAYS_INLINE void count_enter(void *data, struct frame *frame, struct frame *parent)
{
	struct counting *counting = data;

	if (unlikely(!frame_is_call(frame)))
		return;
	struct tally *tally = &counting->tallies[frame->name];

	parent->user = (parent->user + tally->event_ps) | tally->gives;
	open_call(tally, counting->spent += 2 * tally->event_ps);
}

static ALWAYS_INLINE void count_exit(void *data, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct counting *counting = data;
	struct tally *tally = &counting->tallies[frame->name];
	uint64_t duration = frame->times.total;

	if (unlikely(!frame_is_call(frame)))
		return;
	close_call(tally, frame, counting->spent);
	if (likely(!tally->depth)) {
		times_add_shares(&tally->times, frame->times);
	} else {
		tally->times.total -= duration;
		tally->probes -= tally->event_ps;
	}
	if (unlikely(frame->flags || duration >= tally->pending_size))
		tally_add_call(counting->profile, tally, duration, frame->flags);
	else if (unlikely(!++tally->pending[duration]))
		tally_add_calls(tally, duration, UINT16_MAX + 1, true);
}

static ALWAYS_INLINE void count_event(void *data, const struct event *event)
{
	struct counting *counting = data;
	uint64_t ps = event->left_out_ps;

	if (event->kind == EVENT_MARK)
		ps += probe_cost_of_mark(&event->mark, counting->profile->cost.stamped_ps);
	// The time of calls that are left out falls to their caller, and so do their probes.
	if (ps && event_depth_above(event)) {
		event->stack[event_depth_above(event) - 1].user += ps;
		counting->spent += ps;
	}
	if (event->kind == EVENT_MARK && mark_fails_span(&event->mark))
		counting->tallies[event->mark.span->name].errors++;
}

static void take_events(void *data, struct replay *replay)
{
	static const struct visitor visitor = { count_enter, count_exit, count_event };
	struct profile *profile = data;
	struct counting counting = { profile, profile->tallies, profile->spent };

	replay_visit(replay, &visitor, &counting);
	profile->spent = counting.spent;
}

static void give_up_frame(void *data, struct frame *frame, G_GNUC_UNUSED struct frame *parent)
{
	struct profile *profile = data;
	struct tally *tally = &profile->tallies[frame->name];

	if (!frame_is_call(frame))
		return;
	close_call(tally, frame, profile->spent);
	if (!tally->depth)
		times_add_shares(&tally->times, frame->times);
}

static void adopt_frame(void *data, struct frame *frame, G_GNUC_UNUSED struct frame *parent)
{
	struct profile *profile = data;

	if (frame_is_call(frame))
		open_call(&profile->tallies[frame->name], profile->spent);
}

static void tally_merge(struct tally *tally, const struct tally *more)
{
	if (more->whole)
		tally->min = tally->whole ? min_u64(tally->min, more->min) : more->min;
	tally->max = max_u64(tally->max, more->max);
	tally->whole += more->whole;
	tally->whole_time += more->whole_time;
	times_add(&tally->times, more->times);
	histogram_merge(&tally->histogram, &more->histogram);
	tally->children += more->children;
	tally->given |= more->given;
	tally->probes += more->probes;
	tally->flags |= more->flags;
	tally->partial += more->partial;
	tally->earlier += more->earlier;
	tally->open += more->open;
	tally->unwound += more->unwound;
	tally->errors += more->errors;
	add_pending(tally, more->pending);
}

static void merge_part(void *data, const void *next)
{
	struct profile *profile = data;
	const struct profile *more = next;

	for (unsigned i = 0; i < profile->run->names->len; i++)
		tally_merge(&profile->tallies[i], &more->tallies[i]);
	profile->spent += more->spent;
}

static void *create_part(void *context)
{
	const struct run *run = context;
	struct profile *profile = g_new(struct profile, 1);

	*profile = (struct profile){ run, g_new0(struct tally, run->names->len),
				     .cost = run_probe_cost(run) };
	EACH_POINTER (const struct name, name, run->names) {
		struct tally *tally = &profile->tallies[name->index];

		tally->event_ps = max_u64(probe_cost_of(profile->cost, name), 1);
		tally->gives = name->estimated ? CALLS_ESTIMATED : 0;
	}
	return profile;
}

static void destroy_part(void *data)
{
	struct profile *profile = data;

	for (unsigned i = 0; i < profile->run->names->len; i++) {
		histogram_deinit(&profile->tallies[i].histogram);
		g_free(profile->tallies[i].pending);
	}
	g_free(profile->tallies);
	g_free(profile);
}

static void tally_finish(struct tally *tally)
{
	add_pending(tally, tally->pending);
	tally->children &= ~CALLS_ESTIMATED;
	if (tally->given & CALLS_ESTIMATED)
		tally->flags |= FRAME_SELF_ESTIMATED;
}

struct profile *profile_create(struct query *query)
{
	static const struct reducer reducer = { create_part,   destroy_part, take_events,
						give_up_frame, adopt_frame,  merge_part };

	query->selection.same_stretch = true;

	struct profile *profile = parallel_reduce(&query->walker, query->run, &query->selection,
						  &reducer, (void *)query->run);

	query->selection.same_stretch = false;
	query_answer_begin(query);
	EACH_POINTER (const struct name, name, query->run->names) {
		tally_finish(&profile->tallies[name->index]);
		query_answer_add(query, name, profile->tallies[name->index].times);
	}
	profile->has_probes = profile->cost.stamped_ps && !query->selection.less_probes;
	if (!profile->spent)
		query_found_nothing(query);
	return pool_take(query->pool, profile, destroy_part);
}

const char *estimate_reason(uint32_t estimates)
{
	return estimates & FRAME_ESTIMATED
		       ? "it was recorded without times; record with REC_TIMING=all"
		       : "what it calls was recorded without times; record with REC_TIMING=all";
}

static uint64_t tally_quantile(const struct tally *tally, unsigned per_mille)
{
	uint64_t value = histogram_quantile(&tally->histogram, per_mille);

	return CLAMP(value, tally->min, tally->max);
}

uint64_t tally_measure(const struct tally *tally, enum measure measure)
{
	switch (measure) {
	case MEASURE_TOTAL:
		return tally->times.total;
	case MEASURE_SELF:
		return tally->times.self;
	case MEASURE_CALLS:
		return tally->whole + tally->partial;
	case MEASURE_MIN:
		return tally->min;
	case MEASURE_MEAN:
		return (tally->whole_time + tally->whole / 2) / max_u64(tally->whole, 1);
	case MEASURE_P50:
		return tally_quantile(tally, 500);
	case MEASURE_P99:
		return tally_quantile(tally, 990);
	case MEASURE_P999:
		return tally_quantile(tally, 999);
	default:
		return tally->max;
	}
}

// The clock is read in the middle of a probe. So one event's cost of each call falls within it, and
// the other falls to its caller.
uint64_t tally_probe_time(const struct tally *tally, enum measure measure)
{
	uint64_t ps = tally->probes;

	if (measure == MEASURE_SELF)
		ps = tally_measure(tally, MEASURE_CALLS) * tally->event_ps + tally->children;
	return min_u64(ps / 1000, tally_measure(tally, measure));
}
