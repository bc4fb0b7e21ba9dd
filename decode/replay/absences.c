#include "replay/absences.h"

#include "common/clock/timescale.h"
#include "common/format/chunk.h"

// A thread cannot leave the processor and come back in a shorter step.
#define SWITCH_NS 2000
// No longer gap goes without a sample, on the usual counters. On any, none does that is LONG_NS.
#define SHORT_NS (SCHED_GAP_NS * 5 / 4)
#define LONG_NS (SCHED_GAP_NS * 4)
// A sample is taken up to this long before the record that caused it.
#define SLACK_NS 20000
#define STEPS_AT_ONCE 256

struct finder {
	const struct timed_steps *steps;
	GArray *absences;
	size_t next; // the first step that has not been dealt with
};

// The steps that a sample covers before its own.
struct lead_up {
	size_t first;
	uint64_t since;
	uint64_t outside;   // time that it covers before `since`, or before the chunk
	uint64_t unsampled; // in long steps
	uint64_t roomy;     // in other steps that could hold a switch
	uint64_t tiny;      // in the rest
};

static uint64_t less(uint64_t a, uint64_t b)
{
	return a - min_u64(a, b);
}

static uint64_t start_of(const struct finder *finder, size_t step)
{
	return step ? finder->steps->times[step - 1] : finder->steps->start;
}

static uint64_t length_of(const struct finder *finder, size_t step)
{
	return finder->steps->times[step] - start_of(finder, step);
}

static void add_unknown(struct finder *finder, size_t step, uint64_t time)
{
	struct absence absence = { (uint32_t)step, length_of(finder, step), { .unknown = time } };

	if (time)
		g_array_append_val(finder->absences, absence);
}

// For steps that no sample covers, up to @end.
static void pass_over(struct finder *finder, size_t end)
{
	while (finder->next < end) {
		size_t step = finder->next;

		finder->next = min_u64(step + STEPS_AT_ONCE, end);
		if (likely(start_of(finder, finder->next) - start_of(finder, step) <= LONG_NS))
			continue;
		for (; step < finder->next; step++)
			if (length_of(finder, step) > LONG_NS)
				add_unknown(finder, step, length_of(finder, step));
	}
}

static struct lead_up find_lead_up(const struct finder *finder, size_t mark, uint64_t covered)
{
	uint64_t from = less(finder->steps->times[mark], covered);
	struct lead_up lead = { mark, from + SLACK_NS };

	// Whatever a sample claims, it does not reach back past the one before.
	if (finder->next)
		lead.since = max_u64(lead.since, start_of(finder, finder->next));
	for (; lead.first > finder->next; lead.first--) {
		uint64_t length = length_of(finder, lead.first - 1);
		uint64_t start = start_of(finder, lead.first - 1);

		if (start < lead.since && (length <= LONG_NS || start + length <= lead.since))
			break;
		lead.since = min_u64(lead.since, start);
		*(length > LONG_NS      ? &lead.unsampled
		  : length >= SWITCH_NS ? &lead.roomy
					: &lead.tiny) += length;
	}
	lead.outside = less(start_of(finder, lead.first), from);
	return lead;
}

// The most of @off that can lie before the sample's own step.
static uint64_t room_before(const struct finder *finder, const struct lead_up *lead, uint64_t off,
			    uint64_t switches)
{
	// Estimated times say nothing of which steps were roomy.
	uint64_t room = lead->roomy + less(lead->outside, SLACK_NS) +
			(finder->steps->is_sparse ? lead->tiny : 0);
	uint64_t most = min_u64(switches, UINT32_MAX) * SHORT_NS;

	return lead->unsampled + min_u64(room, off > most ? less(most, SHORT_NS) : most);
}

// Shares @time among the steps before @mark, and @spare of that step. Return: the part of @spare.
// @placed: gets all that was charged as unknown before it.
static uint64_t share_out(struct finder *finder, const struct lead_up *lead, size_t mark,
			  uint64_t time, uint64_t spare, uint64_t *placed)
{
	uint64_t whole = lead->roomy + lead->outside + spare, seen = 0, given = 0;
	uint64_t least = whole < time ? 0 : SWITCH_NS;

	whole = max_u64(whole + (least ? 0 : lead->tiny), 1);
	time = min_u64(time, whole);
	for (size_t step = lead->first; step < mark; step++) {
		uint64_t length = length_of(finder, step);

		if (length > LONG_NS) {
			add_unknown(finder, step, length);
		} else if (length >= least) {
			uint64_t due = (uint64_t)((u128)time * (seen += length) / whole);

			add_unknown(finder, step, due - given);
			given = due;
		}
	}
	*placed = given + lead->unsampled;
	return (uint64_t)((u128)time * spare / whole);
}

static void take_sample(struct finder *finder, size_t mark, struct sched_sample sample)
{
	uint64_t off = sample.sleeping + sample.runnable + sample.unknown, placed;
	struct absence own = { (uint32_t)mark,
			       length_of(finder, mark),
			       { .faults = sample.faults, .major_faults = sample.major_faults } };

	if (off) {
		struct lead_up lead = find_lead_up(finder, mark, sample.cpu + off);
		uint64_t certain = min_u64(
			less(off, room_before(finder, &lead, off, sample.switches)), own.length);

		pass_over(finder, lead.first);
		own.shares.sleeping = less(sample.sleeping, off - certain);
		own.shares.runnable = less(sample.runnable, off - certain);
		own.shares.unknown =
			certain - own.shares.sleeping - own.shares.runnable +
			share_out(finder, &lead, mark, less(off - certain, lead.unsampled),
				  own.length - certain, &placed);
		own.settlement = (struct shares){ sample.sleeping - own.shares.sleeping,
						  sample.runnable - own.shares.runnable,
						  sample.unknown - own.shares.unknown - placed };
		own.since = lead.since;
	} else {
		pass_over(finder, mark);
	}
	// The sample before this one has been lost.
	if (own.length > sample.cpu + off + LONG_NS)
		own.shares.unknown += own.length - sample.cpu - off;
	g_array_append_val(finder->absences, own);
	finder->next = mark + 1;
}

void absences_find(GArray *absences, const struct timed_steps *steps)
{
	struct finder finder = { steps, absences };
	const struct mark *mark = (void *)steps->marks->data;
	size_t step = 0;

	for (unsigned i = 0; i < steps->marks->len; i++, mark++, step++) {
		while (steps->codes[step] != CODE_MARK)
			step++;
		if (mark->kind == MARK_SCHED) {
			take_sample(&finder, step, sched_sample_get(mark->values));
		} else if (mark->kind == MARK_GAP || mark->kind == MARK_RESUME) {
			pass_over(&finder, step);
			add_unknown(&finder, step, length_of(&finder, step));
			finder.next++;
		}
	}
	pass_over(&finder, steps->count);
}

struct shares absence_part(const struct absence *absence, uint64_t length)
{
	const struct shares *whole = &absence->shares;
	uint64_t cut = less(absence->length, length);
	uint64_t cpu = less(less(absence->length, shares_off(*whole)), cut);
	struct shares part = { less(whole->sleeping, cut), less(whole->runnable, cut) };

	if (!cut)
		return *whole;
	part.unknown = less(length, cpu + part.sleeping + part.runnable);
	return part;
}

void share_clocks_take(struct share_clocks *clocks, const struct absence *absence, uint64_t length,
		       struct frame *stack, uint32_t depth)
{
	share_clocks_run(clocks, absence_part(absence, length));
	if (length != absence->length)
		return;
	// The clocks serve all open frames, so it is taken off again from the few that began too
	// late.
	shares_add(&clocks->settled, absence->settlement);
	for (; depth && stack[depth - 1].start > absence->since; depth--)
		shares_subtract(&stack[depth - 1].times.sched, absence->settlement);
}
