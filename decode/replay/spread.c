#include "replay/spread.h"

// A weight is in these units, and a chunk's weights add up to less than 2^32.
#define UNIT_PS 250
#define WEIGHT_MAX (UINT32_MAX / CHUNK_STEPS_MAX)
#define WEIGHT_UNKNOWN (10000 / UNIT_PS)
// An unstamped function is known to be quick, and a stamped one is not. So beside a stamped one it
// gets no more than this many times its weight.
#define STRETCH_MAX 2
#define SHIFT 31

// A weight has two halves, so that one addition keeps two sums: the lower for unstamped sites.
#define STAMPED(weight) ((uint64_t)(weight) << 32)

struct known_weight {
	uint64_t weight;
	uint64_t chunk; // for which it has been looked up
};

void spreader_deinit(struct spreader *spreader)
{
	buffer_deinit(&spreader->weights);
	buffer_deinit(&spreader->stack);
}

// The last that was logged by @time, or else the first.
static uint64_t find_weight(const struct trace *trace, uint64_t site, uint64_t time)
{
	const struct weight *weights = (void *)trace->weights->data;
	const struct name *name = trace_site(trace, site)->name;
	size_t low = 0, high = trace->weights->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct name *other = weights[middle].site->name;

		if (other->index < name->index || (other == name && weights[middle].since <= time))
			low = middle + 1;
		else
			high = middle;
	}
	low -= low && weights[low - 1].site->name == name;
	if (low == trace->weights->len || weights[low].site->name != name)
		return STAMPED(WEIGHT_UNKNOWN);

	uint64_t weight = CLAMP(weights[low].ps / UNIT_PS, 1, WEIGHT_MAX);

	return weights[low].unstamped ? weight : STAMPED(weight);
}

// Return: the stack's top after @mark. The stack has room for all but its nameless frames.
static uint64_t *follow_mark(const struct mark *mark, uint64_t *top, uint64_t *bottom,
			     uint64_t *nameless_room)
{
	int64_t effect = mark_effect(mark);

	if (effect <= 0)
		return top - min_u64((uint64_t)-effect, (uint64_t)(top - bottom));
	for (; effect && *nameless_room; effect--, --*nameless_room)
		*++top = STAMPED(WEIGHT_UNKNOWN);
	return top;
}

// Gives each step the sum of the weights of the slices up to it.
static bool sum_weights(struct spreader *spreader, const struct sparse_chunk *chunk, uint64_t *sums)
{
	const struct chunk_head *head = chunk->head;
	const struct trace *trace = chunk->trace;
	uint64_t room = head->steps + head->opened.size + CHUNK_UNLISTED_MAX;
	// Without a list, only as many frames as exits can reach are given a place.
	size_t codes = trace->sites->len + 1,
	       depth = min_u64(head->depth, head->steps + head->base.size);
	struct known_weight *known =
		(void *)buffer_reserve(&spreader->weights, codes * sizeof(*known));
	uint64_t *bottom = (void *)buffer_reserve(
		&spreader->stack, (2 * head->steps + depth + room + 2) * sizeof(*bottom));
	const struct mark *mark = chunk->marks;
	struct cursor base = cursor_of(head->base);
	struct open_frame frame = { 0 };
	uint64_t sum = 0, number = ++spreader->chunks;

	if (!known || !bottom)
		return false;

	uint64_t *top = bottom;

	// After a mark that closes more of them, exits go on below those.
	for (*top = STAMPED(WEIGHT_UNKNOWN); depth < head->depth && top < bottom + head->steps;)
		*++top = STAMPED(WEIGHT_UNKNOWN);
	for (bottom = top; depth; depth--)
		*++top = frames_next(&base, &frame)
				 ? find_weight(trace, record_site(frame.record), head->end)
				 : STAMPED(WEIGHT_UNKNOWN);
	known[CODE_EXIT].chunk = number;
	for (size_t i = 0, count = head->steps; i < count; i++) {
		uint32_t code = chunk->codes[i];

		sums[i] = sum += *top;
		if (unlikely(code >= codes || known[code].chunk != number)) {
			if (code == CODE_MARK) {
				top = follow_mark(mark++, top, bottom, &room);
				continue;
			}
			code = code < codes ? code : SITE_OVERFLOW + 1;
			known[code] =
				(struct known_weight){ find_weight(trace, code - 1, head->end),
						       number };
		}
		// No branch, since that would often be mispredicted.
		top[1] = known[code].weight;
		top += code ? 1 : -1;
	}
	return true;
}

// Nanoseconds for each unit of the two kinds of weight, times 2^SHIFT.
struct rates {
	uint64_t unstamped, stamped;
};

static struct rates find_rates(uint64_t ns, uint64_t weights)
{
	uint64_t unstamped = (uint32_t)weights, stamped = weights >> 32, time = ns << SHIFT;
	uint64_t even = time / max_u64(unstamped + stamped, 1);
	uint64_t most = ((uint64_t)STRETCH_MAX * UNIT_PS << SHIFT) / 1000;

	if (even <= most || !stamped)
		return (struct rates){ even, even };
	return (struct rates){ most, (time - most * unstamped) / stamped };
}

// Turns the @count sums at @times, which go on from @before, into times from @start to @end.
static void share_out(uint64_t *times, size_t count, uint64_t before, uint64_t start, uint64_t end)
{
	// Whatever does not fit 32 bits goes to the last slice.
	struct rates rates =
		find_rates(min_u64(end - start, UINT32_MAX), times[count - 1] - before);

	for (size_t i = 0; i < count - 1; i++) {
		uint64_t weights = times[i] - before;

		times[i] =
			start +
			(((uint32_t)weights * rates.unstamped + (weights >> 32) * rates.stamped) >>
			 SHIFT);
	}
}

bool spread(struct spreader *spreader, struct sparse_chunk chunk, uint64_t *times)
{
	const struct chunk_head *head = chunk.head;
	uint64_t before = 0, start = trace_time(chunk.trace, head->start);
	size_t step = 0;

	if (!sum_weights(spreader, &chunk, times))
		return false;
	for (size_t i = 0; i < head->stamps; i++) {
		uint64_t skipped = cursor_varint(&chunk.skips);

		if (skipped >= head->steps - step)
			return false;
		if (skipped)
			share_out(times + step, skipped + 1, before, start, chunk.stamps[i]);
		step += skipped;
		before = times[step];
		times[step++] = start = chunk.stamps[i];
	}
	return step == head->steps && !chunk.skips.failed;
}
