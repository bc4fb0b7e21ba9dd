#include "compare/align.h"

#include "base/units.h"
#include "query/caveats.h"
#include "render/message.h"

#define BATCHES_BETWEEN_REPORTS 4096
// Moves to look through, for each call that is wanted after a difference.
#define LOOK_PER_CALL 16

// One pair of threads, as far as they have been compared.
struct aligner {
	struct comparison *comparison;
	struct thread_pair threads;
	struct moves sides[2];
	GArray *stack[2]; // struct move
	GArray *before;   // struct sighting
	GArray *blocks;   // uint32_t by depth: see `block` in struct difference
	uint64_t time;    // of the last move
	uint64_t calls;
};

const struct site *move_site(const struct thread *thread, const struct move *move)
{
	return key_is_last(move->key) ? NULL : trace_site(thread->trace, move->site);
}

static GArray *sightings_create(void)
{
	return g_array_new(false, false, sizeof(struct sighting));
}

// @depth is that after the last of @moves.
static void remember(struct aligner *aligner, const struct move *moves, size_t count,
		     uint32_t depth)
{
	size_t wanted = aligner->comparison->context, found = 0, at = count;
	GArray *before = aligner->before;

	while (at && found < wanted) {
		depth -= (uint32_t)key_effect(moves[--at].key);
		found += moves[at].key >= KEY_FIRST;
	}
	if (before->len + found > wanted)
		g_array_remove_range(before, 0, (unsigned)(before->len + found - wanted));
	for (; at < count; depth += (uint32_t)key_effect(moves[at++].key))
		if (moves[at].key >= KEY_FIRST)
			g_array_append_vals(before, &(struct sighting){ moves[at], depth }, 1);
	aligner->time = moves[count - 1].time;
}

static void remember_blocks(struct aligner *aligner, const struct move *moves, size_t count)
{
	size_t depth = aligner->stack[0]->len;

	g_array_set_size(aligner->blocks, (unsigned)(depth + count + 1));
	for (const struct move *move = moves; move < moves + count; move++) {
		depth += (size_t)key_effect(move->key);
		if (move->key >= KEY_FIRST)
			g_array_index(aligner->blocks, uint32_t, depth) =
				key_is_call(move->key) ? SITE_UNKNOWN : move->site;
	}
}

// Takes the moves that agree, up to a batch. Return: whether there were any.
static bool take_equal(struct aligner *aligner)
{
	struct moves *sides = aligner->sides;
	size_t count =
		min_u64(min_u64(moves_look(&sides[0], 1), moves_look(&sides[1], 1)), MOVES_BATCH);
	const struct move *a = moves_next(&sides[0]), *b = moves_next(&sides[1]);
	// By depth, counted from MOVES_BATCH below the present one: the move that opened the frame.
	uint16_t openers[2 * MOVES_BATCH + 1];
	size_t level = MOVES_BATCH, lowest = level, calls = 0, taken = 0;

	for (; taken < count && a[taken].key == b[taken].key && !key_is_last(a[taken].key);
	     taken++) {
		openers[level] = (uint16_t)taken;
		level += (size_t)key_effect(a[taken].key);
		lowest = MIN(lowest, level);
		calls += key_is_call(a[taken].key);
	}
	if (!taken)
		return false;
	if (aligner->comparison->keys[0].has_blocks)
		remember_blocks(aligner, a, taken);
	for (int side = 0; side < 2; side++) {
		GArray *stack = aligner->stack[side];

		g_array_set_size(stack, (unsigned)(stack->len + lowest - MOVES_BATCH));
		for (size_t at = lowest; at < level; at++)
			g_array_append_vals(stack, &(side ? b : a)[openers[at]], 1);
		sides[side].at += taken;
	}
	remember(aligner, a, taken, aligner->stack[0]->len);
	aligner->calls += calls;
	aligner->comparison->calls += calls;
	aligner->comparison->blocks += taken - calls - (calls + MOVES_BATCH - level);
	return true;
}

static GArray *copy_stack(const GArray *stack)
{
	GArray *copy = sightings_create();

	for (uint32_t at = stack->len - MIN(stack->len, STACK_KEPT); at < stack->len; at++)
		g_array_append_vals(
			copy, &(struct sighting){ g_array_index(stack, struct move, at), at }, 1);
	return copy;
}

static GArray *look_ahead(struct moves *moves, size_t wanted, uint32_t depth)
{
	size_t count = min_u64(moves_look(moves, wanted * LOOK_PER_CALL), wanted * LOOK_PER_CALL);
	const struct move *move = moves_next(moves);
	GArray *next = sightings_create();

	for (size_t i = 0; i < count && next->len < wanted; i++) {
		if (!i || move[i].key >= KEY_FIRST)
			g_array_append_vals(next, &(struct sighting){ move[i], depth }, 1);
		depth += (uint32_t)key_effect(move[i].key);
	}
	return next;
}

static struct difference *difference_create(struct aligner *aligner)
{
	struct difference *difference = g_new(struct difference, 1);

	*difference = (struct difference){
		.threads = aligner->threads,
		.time = moves_next(&aligner->sides[!aligner->threads.of[0]])->time,
		.agreed = aligner->calls,
		.depth = aligner->stack[0]->len,
		.before = g_array_copy(aligner->before),
	};
	if (difference->time == UINT64_MAX)
		difference->time = aligner->time;
	if (aligner->blocks->len)
		difference->block = g_array_index(aligner->blocks, uint32_t, difference->depth);
	for (int side = 0; side < 2; side++) {
		difference->stack[side] = copy_stack(aligner->stack[side]);
		difference->next[side] = look_ahead(
			&aligner->sides[side], aligner->comparison->context, difference->depth);
	}
	return difference;
}

void difference_destroy(void *data)
{
	struct difference *difference = data;

	for (int side = 0; side < 2; side++) {
		g_array_unref(difference->stack[side]);
		g_array_unref(difference->next[side]);
	}
	g_array_unref(difference->before);
	g_free(difference);
}

// Logical threads share no time, so their differences stay in the order of the threads.
static void keep_difference(struct comparison *comparison, struct difference *difference)
{
	GPtrArray *kept = comparison->differences;
	unsigned at = kept->len;

	while (at && !comparison->pair[0]->run->logical &&
	       ((struct difference *)kept->pdata[at - 1])->time > difference->time)
		at--;
	g_ptr_array_insert(kept, (int)at, difference);
	if (kept->len > comparison->limit) {
		g_ptr_array_set_size(kept, (int)comparison->limit);
		comparison->has_more = true;
	}
}

// Leaves out of `next` what comes after the detour, but for the first move.
static void trim_to_detour(GArray *next, const struct detour *detour)
{
	uint64_t sightings = detour->moves - detour->calls; // all but the ends of calls

	g_array_set_size(next, (unsigned)CLAMP(sightings, 1, next->len));
}

static bool go_past(struct aligner *aligner, struct difference *difference)
{
	struct moves *sides = aligner->sides;

	difference->rejoins = rejoin(sides, difference->detours);
	for (int side = 0; side < 2; side++)
		trim_to_detour(difference->next[side], &difference->detours[side]);
	g_array_set_size(aligner->before, 0);
	// One has returned from the frame and the other was unwound. Either way it is over.
	if (difference->rejoins && moves_next(&sides[1])->key < KEY_FIRST)
		sides[1].window[sides[1].at].key = moves_next(&sides[0])->key;
	return difference->rejoins;
}

// Return: whether either side has come to a gap.
static bool note_gaps(struct aligner *aligner)
{
	struct comparison *comparison = aligner->comparison;
	bool found = false;

	for (int side = 0; side < 2; side++) {
		const struct thread *thread = aligner->threads.of[side];

		if (moves_next(&aligner->sides[side])->key != KEY_GAP)
			continue;
		found = true;
		doubt_losses(comparison->doubts, comparison->pair[side]->run, side_name(side));
		if (thread)
			doubts_add(comparison->doubts, "thread %s of %s is not known after %s",
				   thread->label, side_name(side),
				   human_amount(aligner->calls, "equal call").text);
	}
	return found;
}

// Return: false at the end of what can be compared.
static bool find_difference(struct aligner *aligner, double done, double share)
{
	for (unsigned batches = 1; take_equal(aligner); batches++)
		if (batches % BATCHES_BETWEEN_REPORTS == 0 && aligner->sides[0].walk)
			progress_show(done + share * walk_share_done(aligner->sides[0].walk));
	return !note_gaps(aligner) &&
	       moves_next(&aligner->sides[0])->key != moves_next(&aligner->sides[1])->key;
}

static void compare_threads(struct comparison *comparison, struct thread_pair threads, double share)
{
	struct aligner aligner = { comparison, threads, .before = sightings_create(),
				   .blocks = g_array_new(false, true, sizeof(uint32_t)) };
	double done = share * (double)comparison->threads++;
	size_t found = 0;

	for (int side = 0; side < 2; side++) {
		moves_init(&aligner.sides[side], comparison->pair[side], &comparison->keys[side],
			   threads.of[side]);
		aligner.stack[side] = g_array_new(false, false, sizeof(struct move));
	}
	for (bool goes_on = true; goes_on && find_difference(&aligner, done, share);) {
		struct difference *difference = difference_create(&aligner);

		// One past the limit shows that there are more.
		goes_on = ++found <= comparison->limit && comparison->all &&
			  go_past(&aligner, difference);
		keep_difference(comparison, difference);
	}
	if (found && comparison->all)
		note_gaps(&aligner);
	comparison->different_threads += found > 0;
	for (int side = 0; side < 2; side++) {
		moves_deinit(&aligner.sides[side]);
		g_array_unref(aligner.stack[side]);
	}
	g_array_unref(aligner.before);
	g_array_unref(aligner.blocks);
}

void comparison_run(struct comparison *comparison)
{
	g_autoptr(GArray) pairs = pair_threads(comparison->pair);

	for (unsigned i = 0; i < pairs->len; i++)
		compare_threads(comparison, g_array_index(pairs, struct thread_pair, i),
				1.0 / pairs->len);
	if (!comparison->differences->len && !comparison->calls && !comparison->doubts->len)
		doubts_add(comparison->doubts, "neither run has a call to compare");
}
