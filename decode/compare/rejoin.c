// An *item* is a block, or a call with all that it calls. The items ahead in the current frame are
// listed for both sides, and the fewest are skipped after which the two lists go on alike.
#include "compare/rejoin.h"

#define LOOK_FIRST 1024
#define LOOK_MAX (1u << 19) // tokens
#define ITEMS_MAX 4096
// Lists go on alike if this many items have the same keys, or this many tokens are equal.
#define ALIKE_ITEMS 3
#define ALIKE_TOKENS 16
// A renamed call costs two skips, and must win against a chance match that costs fewer.
#define COST_SLACK 2
// Comparisons of items, after which a search gives up and skips to the end of the frame.
#define EFFORT_MAX (1u << 27)

struct item {
	uint32_t key;
	uint32_t size; // in tokens, or 0 if it reaches past the window
	uint64_t hash;
};

struct list {
	struct item items[ITEMS_MAX];
	size_t count;
	bool is_whole; // its last item is the token that ends the frame
};

struct match {
	size_t skip[2];
	uint64_t score; // 0 for none
};

static void list_items(struct list *list, struct tokens *tokens, size_t look)
{
	size_t ahead = MIN(tokens_look(tokens, look), look);
	const struct token *token = tokens_next(tokens);
	struct item *item = NULL;
	size_t start = 0;
	int depth = 0;

	list->count = 0;
	list->is_whole = false;
	for (size_t i = 0; i < ahead && !list->is_whole; i++) {
		if (!depth) {
			if (list->count == ITEMS_MAX)
				return;
			item = &list->items[list->count++];
			*item = (struct item){ token[i].key };
			list->is_whole = token[i].key < KEY_FIRST;
			start = i;
		}
		item->hash =
			(item->hash ^ item->hash >> 29 ^ token[i].key) * 0x9e3779b97f4a7c15 + 1;
		depth += key_effect(token[i].key);
		if (!depth)
			item->size = (uint32_t)(i + 1 - start);
	}
}

// How well the lists go on alike from these items, or 0 if not well enough.
static uint64_t score_from(const struct list lists[2], size_t first, size_t second)
{
	uint64_t score = 0;
	size_t run = 0;

	for (; first < lists[0].count && second < lists[1].count; first++, second++, run++) {
		const struct item *a = &lists[0].items[first], *b = &lists[1].items[second];

		if (a->key < KEY_FIRST && b->key < KEY_FIRST)
			return score + 1;
		if (a->key != b->key)
			break;
		score += a->size && a->hash == b->hash ? a->size : 1;
		// Both are calls of one name that are too long to see the end of.
		if (!a->size && !b->size)
			return score;
	}
	return run >= ALIKE_ITEMS || score >= ALIKE_TOKENS ? score : 0;
}

static struct match best_match(const struct list lists[2], uint64_t *effort)
{
	size_t cost_max = lists[0].count + lists[1].count - 2;
	struct match best = { 0 };

	for (size_t cost = 1; cost <= cost_max; cost++) {
		size_t low = cost - MIN(cost, lists[1].count - 1);
		size_t high = MIN(cost, lists[0].count - 1);

		for (size_t first = low; first <= high; first++) {
			uint64_t score = score_from(lists, first, cost - first);

			if (score && !best.score)
				cost_max = MIN(cost_max, cost + COST_SLACK);
			if (score > best.score)
				best = (struct match){ { first, cost - first }, score };
		}
		*effort += high - low + 1;
	}
	return best;
}

// Whether a longer look could show no cheaper match.
static bool is_settled(const struct list lists[2], const struct match *match)
{
	size_t needed = match->skip[0] + match->skip[1] + COST_SLACK + ALIKE_ITEMS;

	for (int side = 0; side < 2; side++)
		if (!lists[side].is_whole && lists[side].count < ITEMS_MAX &&
		    (!match->score || lists[side].count <= needed))
			return false;
	return true;
}

// Takes up to @count items, however long, but not the end of the frame.
static void skip_items(struct tokens *tokens, size_t count, struct skipped *skipped)
{
	for (int64_t depth = 0; count; count -= !depth) {
		tokens_look(tokens, 1);

		uint32_t key = tokens_next(tokens)->key;

		if (key_is_last(key) || (!depth && key < KEY_FIRST))
			return;
		depth += key_effect(key);
		skipped->tokens++;
		skipped->calls += key_is_call(key);
		tokens->at++;
	}
}

// Chooses what to skip when no match is in sight. The side with fewer items in its window has
// longer ones, so it is more likely to be doing the extra work.
static struct match blind_step(const struct list lists[2])
{
	struct match step = { 0 };

	for (int side = 0; side < 2; side++)
		if (!lists[side].is_whole &&
		    (lists[!side].is_whole || lists[side].count <= lists[!side].count))
			step.skip[side] = (lists[side].count + 1) / 2;
	return step;
}

static struct match find_step(struct tokens sides[2], struct list lists[2], uint64_t *effort)
{
	struct match match = { 0 };

	for (size_t look = LOOK_FIRST; look <= LOOK_MAX; look *= 8) {
		list_items(&lists[0], &sides[0], look);
		list_items(&lists[1], &sides[1], look);
		match = best_match(lists, effort);
		if (is_settled(lists, &match))
			break;
	}
	return match.score ? match : blind_step(lists);
}

static uint32_t next_key(struct tokens *tokens)
{
	tokens_look(tokens, 1);
	return tokens_next(tokens)->key;
}

bool rejoin(struct tokens sides[2], struct skipped skipped[2])
{
	g_autofree struct list *lists = g_new(struct list, 2);
	uint32_t first = next_key(&sides[0]), second = next_key(&sides[1]);
	uint64_t effort = 0;

	while (first != second && (first >= KEY_FIRST || second >= KEY_FIRST)) {
		struct match step = { { SIZE_MAX, SIZE_MAX } };

		if (effort < EFFORT_MAX)
			step = find_step(sides, lists, &effort);
		skip_items(&sides[0], step.skip[0], &skipped[0]);
		skip_items(&sides[1], step.skip[1], &skipped[1]);
		first = next_key(&sides[0]);
		second = next_key(&sides[1]);
		if (key_is_last(first) != key_is_last(second))
			effort = EFFORT_MAX;
	}
	return !key_is_last(first) && !key_is_last(second);
}
