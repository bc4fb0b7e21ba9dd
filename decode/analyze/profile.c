#include "analyze/profile.h"

#include "cli/message.h"
#include "cli/notices.h"
#include "read/reduce.h"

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

// What take_walk() works on: a copy, which can live in registers.
struct counting {
	struct profile profile;           // first, so that the visitors may take either
	struct histogram_sample *samples; // that are yet to reach their histograms
	size_t count;
};

// frame->user counts the calls that it makes. An outermost call takes the events so far from
// `probes` as it opens and adds them as it closes, which leaves those between.
static ALWAYS_INLINE void open_call(void *data, struct frame *frame,
				    G_GNUC_UNUSED struct frame *parent)
{
	struct profile *profile = data;
	struct tally *tally = &profile->tallies[frame->name];

	if (likely(!tally->depth++))
		tally->probes -= 2 * profile->entered;
}

static ALWAYS_INLINE void close_call(void *data, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct profile *profile = data;
	struct tally *tally = &profile->tallies[frame->name];

	tally->self -= frame->children;
	tally->children += frame->user;
	if (likely(!--tally->depth))
		tally->probes += 2 * profile->entered;
}

static ALWAYS_INLINE void count_enter(void *data, struct frame *frame, struct frame *parent)
{
	struct profile *profile = data;

	if (likely(parent->depth))
		parent->user++;
	open_call(profile, frame, parent);
	profile->entered++;
}

static ALWAYS_INLINE void count_exit(void *data, struct frame *frame, struct frame *parent)
{
	struct counting *counting = data;
	struct tally *tally = &counting->profile.tallies[frame->name];
	uint64_t duration = frame->end - frame->start;
	uint32_t flags = frame->flags;

	close_call(data, frame, parent);
	tally->self += duration;
	if (likely(!tally->depth)) {
		tally->total += duration;
		tally->suspended += frame->suspended;
		tally->probes--;
	}
	if (unlikely(flags) && !tally_odd_call(tally, flags))
		return;
	tally_add_to_range(tally, duration);
	counting->samples[counting->count++] =
		(struct histogram_sample){ &tally->histogram, duration };
	if (unlikely(counting->count == HISTOGRAM_SAMPLES_MAX)) {
		histograms_add(counting->samples, HISTOGRAM_SAMPLES_MAX);
		counting->count = 0;
	}
}

static void count_mark(void *data, const struct mark *mark)
{
	if (mark_fails_span(mark))
		((struct profile *)data)->tallies[mark->span->name].errors++;
}

static void take_walk(void *data, struct walk *walk)
{
	struct histogram_sample samples[HISTOGRAM_SAMPLES_MAX];
	struct counting counting = { *(struct profile *)data, samples };

	reduce_walk(walk, count_enter, count_exit, count_mark, &counting);
	histograms_add(samples, counting.count);
	*(struct profile *)data = counting.profile;
}

static void tally_merge(struct tally *tally, const struct tally *more)
{
	if (more->whole)
		tally->min = tally->whole ? min_u64(tally->min, more->min) : more->min;
	tally->max = max_u64(tally->max, more->max);
	tally->whole += more->whole;
	tally->whole_time += more->whole_time;
	tally->total += more->total;
	tally->self += more->self;
	histogram_merge(&tally->histogram, &more->histogram);
	tally->children += more->children;
	tally->probes += more->probes;
	tally->flags |= more->flags;
	tally->partial += more->partial;
	tally->open += more->open;
	tally->unwound += more->unwound;
	tally->suspended += more->suspended;
	tally->errors += more->errors;
}

static void merge_part(void *data, const void *next)
{
	struct profile *profile = data;
	const struct profile *more = next;

	for (unsigned i = 0; i < profile->run->names->len; i++)
		tally_merge(&profile->tallies[i], &more->tallies[i]);
	profile->entered += more->entered;
}

static void *create_part(void *context)
{
	const struct run *run = context;
	struct profile *profile = g_new(struct profile, 1);

	*profile = (struct profile){ run, g_new0(struct tally, run->names->len),
				     .probe_ns = probe_cost(run) };
	return profile;
}

static void destroy_part(void *profile)
{
	profile_destroy(profile);
}

struct profile *profile_create(struct query *query)
{
	static const struct reducer reducer = { create_part, destroy_part, take_walk,
						close_call,  open_call,    merge_part };
	struct profile *profile =
		reduce(query->run, &query->selection, &reducer, query->run, progress_show);

	if (!profile->entered)
		query_found_nothing(query);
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
