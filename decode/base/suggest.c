#include "base/suggest.h"

#include <glib.h>

#include "common/base/bytes.h"

#define WORD_MAX 64

// Counts insertions, deletions, replacements and swaps of neighbours.
static size_t edit_distance(struct text a, struct text b)
{
	uint8_t cost[WORD_MAX + 1][WORD_MAX + 1] = { 0 };

	for (size_t i = 0; i <= a.size; i++) {
		for (size_t j = 0; j <= b.size; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}
			uint64_t best = min_u64(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = min_u64(best, cost[i - 1][j - 1] + (a.data[i - 1] != b.data[j - 1]));
			if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] &&
			    a.data[i - 2] == b.data[j - 1])
				best = min_u64(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a.size][b.size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	struct text typed = text_of(suggestion->typed), offered = text_of(candidate);

	if (typed.size < 2 || typed.size > WORD_MAX || offered.size > WORD_MAX)
		return;
	size_t distance = edit_distance(typed, offered);

	if (distance > (typed.size + 1) / 3 && !g_str_has_prefix(candidate, typed.data))
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
