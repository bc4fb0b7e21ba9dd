#include "analyze/profile.h"

#include "cli/notices.h"

const char *measure_key(enum measure measure)
{
	static const char *const keys[MEASURE_COUNT] = { "total", "self", "calls", "min", "mean",
							 "p50",   "p99",  "p999",  "max" };

	return keys[measure];
}

// The mean over the traces that measured it, by their events.
static double probe_cost(const struct run *run)
{
	double picoseconds = 0, events = 0;

	for (unsigned i = 0; !run->logical && i < run->traces->len; i++) {
		const struct trace *trace = run->traces->pdata[i];
		const struct change *cost = trace_last_change(trace, CHANGE_PROBE_COST);

		if (cost) {
			picoseconds += (double)cost->value * (double)trace->events;
			events += (double)trace->events;
		}
	}
	return events ? picoseconds / events / 1000 : 0;
}

// Returns whether the call is whole all the same.
static bool tally_odd_call(struct tally *tally, uint32_t flags)
{
	tally->flags |= flags;
	tally->open += !!(flags & FRAME_OPEN);
	tally->unwound += !!(flags & FRAME_UNWOUND);
	// The parent process has counted an inherited call.
	tally->partial += (flags & FRAME_NOT_WHOLE) && !(flags & FRAME_INHERITED);
	return !(flags & FRAME_NOT_WHOLE);
}

static inline void tally_call(struct tally *tally, const struct frame *frame, uint64_t entered)
{
	uint64_t duration = frame->end - frame->start;

	tally->self += duration - frame->children;
	if (!--tally->depth) {
		tally->total += duration;
		tally->suspended += frame->suspended;
		tally->probes += 2 * entered - 1;
	}
	if (unlikely(frame->flags) && !tally_odd_call(tally, frame->flags))
		return;
	tally_add_duration(tally, duration);
}

struct profile *profile_create(struct query *query)
{
	struct profile *profile = g_new(struct profile, 1);
	struct tally *tallies = g_new0(struct tally, query->run->names->len);
	struct replay *replay = query_replay(query, REPLAY_BY_THREAD);
	uint64_t entered = 0;

	// frame->user is the frame's name index. An outermost call takes the events so far from
	// `probes` as it begins and adds them as it ends, which leaves those between.
	for (const struct event *event; (event = replay_next(replay));) {
		if (unlikely(event->kind == EVENT_MARK)) {
			if (mark_fails_span(&event->mark))
				tallies[event->mark.span->user].errors++;
			continue;
		}
		struct frame *frame = &event->stack[event->depth - 1];

		if (event->kind == EVENT_EXIT) {
			tally_call(&tallies[frame->user], frame, entered);
			continue;
		}
		frame->user = frame->site->name->index;
		if (!tallies[frame->user].depth++)
			tallies[frame->user].probes -= 2 * entered;
		if (event->depth > 1)
			tallies[frame[-1].user].children++;
		entered++;
	}
	if (!entered)
		query_found_nothing(query);
	*profile = (struct profile){ query->run, tallies, probe_cost(query->run) };
	return profile;
}

void profile_destroy(struct profile *profile)
{
	for (unsigned i = 0; i < profile->run->names->len; i++)
		histogram_deinit(&profile->tallies[i].histogram);
	g_free(profile->tallies);
	g_free(profile);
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
		return tally->total;
	case MEASURE_SELF:
		return tally->self;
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
uint64_t profile_probe_time(const struct profile *profile, const struct tally *tally,
			    enum measure measure)
{
	uint64_t events = tally->probes;

	if (measure == MEASURE_SELF)
		events = tally_measure(tally, MEASURE_CALLS) + tally->children;
	return min_u64((uint64_t)((double)events * profile->probe_ns),
		       tally_measure(tally, measure));
}
