#include "compare/align.h"

#include "base/units.h"
#include "query/caveats.h"

// How many tokens are searched for each call that is to be shown after a difference.
#define LOOK_PER_CALL 16

// One pair of threads, as far as they have been compared.
struct aligner {
	struct comparison *comparison;
	struct thread_pair threads;
	struct tokens sides[2];
	GArray *stack[2]; // struct token
	GArray *before;   // struct nested_token
	GArray *blocks;   // uint32_t by depth: see `block` in struct difference
	uint64_t time;    // of the last token
	uint64_t calls;
};

const struct site *token_site(const struct thread *thread, const struct token *token)
{
	return key_is_last(token->key) ? NULL : trace_site(thread->trace, token->site);
}

static GArray *nested_tokens_create(void)
{
	return g_array_new(false, false, sizeof(struct nested_token));
}

// Keeps the last calls among @tokens as context. @depth is the depth after the last token.
static void remember(struct aligner *aligner, const struct token *tokens, size_t count,
		     uint32_t depth)
{
	size_t wanted = aligner->comparison->context, found = 0, at = count;
	GArray *before = aligner->before;

	while (at && found < wanted) {
		depth -= (uint32_t)key_effect(tokens[--at].key);
		found += tokens[at].key >= KEY_FIRST;
	}
	if (before->len + found > wanted)
		g_array_remove_range(before, 0, (unsigned)(before->len + found - wanted));
	for (; at < count; depth += (uint32_t)key_effect(tokens[at++].key))
		if (tokens[at].key >= KEY_FIRST)
			g_array_append_vals(before, &(struct nested_token){ tokens[at], depth }, 1);
	aligner->time = tokens[count - 1].time;
}

static void remember_blocks(struct aligner *aligner, const struct token *tokens, size_t count)
{
	size_t depth = aligner->stack[0]->len;

	g_array_set_size(aligner->blocks, (unsigned)(depth + count + 1));
	for (const struct token *token = tokens; token < tokens + count; token++) {
		depth += (size_t)key_effect(token->key);
		if (token->key >= KEY_FIRST && !key_is_value(token->key))
			g_array_index(aligner->blocks, uint32_t, depth) =
				key_is_call(token->key) ? SITE_UNKNOWN : token->site;
	}
}

// Takes the tokens that agree, up to a batch. Return: whether there were any.
static bool take_equal(struct aligner *aligner)
{
	struct tokens *sides = aligner->sides;
	size_t count = min_u64(min_u64(tokens_look(&sides[0], 1), tokens_look(&sides[1], 1)),
			       TOKENS_BATCH);
	const struct token *a = tokens_next(&sides[0]), *b = tokens_next(&sides[1]);
	// By depth, counted from TOKENS_BATCH below the present one: the token that opened the
	// frame.
	uint16_t openers[2 * TOKENS_BATCH + 1];
	size_t level = TOKENS_BATCH, lowest = level, calls = 0, values = 0, taken = 0;

	for (; taken < count && a[taken].key == b[taken].key && !key_is_last(a[taken].key);
	     taken++) {
		openers[level] = (uint16_t)taken;
		level += (size_t)key_effect(a[taken].key);
		lowest = MIN(lowest, level);
		calls += key_is_call(a[taken].key);
	}
	if (!taken)
		return false;
	for (size_t i = 0; aligner->comparison->keys[0].has_values && i < taken; i++)
		values += key_is_value(a[i].key);
	if (aligner->comparison->keys[0].has_blocks)
		remember_blocks(aligner, a, taken);
	for (int side = 0; side < 2; side++) {
		GArray *stack = aligner->stack[side];

		g_array_set_size(stack, (unsigned)(stack->len + lowest - TOKENS_BATCH));
		for (size_t at = lowest; at < level; at++)
			g_array_append_vals(stack, &(side ? b : a)[openers[at]], 1);
		sides[side].at += taken;
	}
	remember(aligner, a, taken, aligner->stack[0]->len);

	uint64_t inherited = min_u64(calls, sides[0].inherited);

	sides[0].inherited -= inherited;
	aligner->calls += calls - inherited;
	aligner->comparison->calls += calls - inherited;
	aligner->comparison->values += values;
	aligner->comparison->blocks += taken - values - calls - (calls + TOKENS_BATCH - level);
	return true;
}

static GArray *copy_stack(const GArray *stack)
{
	GArray *copy = nested_tokens_create();

	for (uint32_t at = stack->len - MIN(stack->len, STACK_KEPT); at < stack->len; at++)
		g_array_append_vals(
			copy, &(struct nested_token){ g_array_index(stack, struct token, at), at },
			1);
	return copy;
}

static GArray *look_ahead(struct tokens *tokens, size_t wanted, uint32_t depth)
{
	size_t count = min_u64(tokens_look(tokens, wanted * LOOK_PER_CALL), wanted * LOOK_PER_CALL);
	const struct token *token = tokens_next(tokens);
	GArray *next = nested_tokens_create();

	for (size_t i = 0; i < count && next->len < wanted; i++) {
		if (!i || token[i].key >= KEY_FIRST)
			g_array_append_vals(next, &(struct nested_token){ token[i], depth }, 1);
		depth += (uint32_t)key_effect(token[i].key);
	}
	return next;
}

static struct difference *difference_create(struct aligner *aligner)
{
	struct difference *difference = g_new(struct difference, 1);

	*difference = (struct difference){
		.threads = aligner->threads,
		.time = tokens_next(&aligner->sides[!aligner->threads.of[0]])->time,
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

// Removes from `next` the tokens that follow the skipped ones. The first token always stays.
static void trim_to_skipped(GArray *next, const struct skipped *skipped)
{
	uint64_t tokens = skipped->tokens - skipped->calls; // all but the ends of calls

	g_array_set_size(next, (unsigned)CLAMP(tokens, 1, next->len));
}

static bool go_past(struct aligner *aligner, struct difference *difference)
{
	struct tokens *sides = aligner->sides;

	difference->rejoins = rejoin(sides, difference->skipped);
	for (int side = 0; side < 2; side++)
		trim_to_skipped(difference->next[side], &difference->skipped[side]);
	g_array_set_size(aligner->before, 0);
	// If one side returned from the frame and the other was unwound, both have left it.
	if (difference->rejoins && tokens_next(&sides[1])->key < KEY_FIRST)
		sides[1].window[sides[1].at].key = tokens_next(&sides[0])->key;
	return difference->rejoins;
}

// Return: whether either side has come to a gap.
static bool note_gaps(struct aligner *aligner)
{
	struct comparison *comparison = aligner->comparison;
	bool found = false;

	for (int side = 0; side < 2; side++) {
		const struct thread *thread = aligner->threads.of[side];

		if (tokens_next(&aligner->sides[side])->key != KEY_GAP)
			continue;
		found = true;
		caveats_add_losses(comparison->caveats, comparison->pair[side], side_name(side));
		if (thread)
			caveats_add(comparison->caveats, "thread %s of %s is not known after %s",
				    thread->label, side_name(side),
				    human_amount(aligner->calls, "equal call").text);
	}
	return found;
}

// Return: false at the end of what can be compared.
static bool find_difference(struct aligner *aligner)
{
	while (take_equal(aligner))
		continue;
	return !note_gaps(aligner) &&
	       tokens_next(&aligner->sides[0])->key != tokens_next(&aligner->sides[1])->key;
}

static void compare_threads(struct comparison *comparison, struct thread_pair threads)
{
	struct aligner aligner = { comparison, threads, .before = nested_tokens_create(),
				   .blocks = g_array_new(false, true, sizeof(uint32_t)) };
	size_t found = 0;

	comparison->threads++;

	for (int side = 0; side < 2; side++) {
		tokens_init(&aligner.sides[side], comparison->pair[side], &comparison->keys[side],
			    threads.of[side]);
		aligner.stack[side] = g_array_new(false, false, sizeof(struct token));
	}
	for (bool goes_on = true; goes_on && find_difference(&aligner);) {
		struct difference *difference = difference_create(&aligner);

		// Finding one difference past the limit shows that there are more.
		goes_on = ++found <= comparison->limit && comparison->all &&
			  go_past(&aligner, difference);
		keep_difference(comparison, difference);
	}
	if (found && comparison->all)
		note_gaps(&aligner);
	comparison->different_threads += found > 0;
	for (int side = 0; side < 2; side++) {
		tokens_deinit(&aligner.sides[side]);
		g_array_unref(aligner.stack[side]);
	}
	g_array_unref(aligner.before);
	g_array_unref(aligner.blocks);
}

void comparison_run(struct comparison *comparison)
{
	g_autoptr(GArray) pairs = pair_threads(comparison->pair);
	struct query *first = comparison->pair[0];

	// The progress is that of A.
	walker_begin(&first->walker, first->run, &first->selection);
	comparison->pair[1]->walker.chunks = 0;

	EACH_ELEMENT (const struct thread_pair, pair, pairs)
		compare_threads(comparison, *pair);
	for (int side = 0; side < 2 && !comparison->differences->len; side++)
		caveats_add_losses(comparison->caveats, comparison->pair[side], side_name(side));
	if (!comparison->differences->len && !comparison->calls && !comparison->caveats->len)
		caveats_add(comparison->caveats, "neither run has a call to compare");
	else if (!comparison->differences->len && comparison->keys[0].has_values &&
		 !comparison->values)
		caveats_add(comparison->caveats,
			    "neither run has a value to compare; record them with --args");
}

enum status comparison_status(const struct comparison *comparison)
{
	if (comparison->differences->len)
		return STATUS_DIFFERENT;
	return comparison->caveats->len ? STATUS_ERROR : STATUS_DONE;
}
