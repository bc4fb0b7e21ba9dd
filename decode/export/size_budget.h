// Chooses which items of a stream fit in a number of bytes, in two passes and constant memory.
//
// The first pass counts each item's price under its rank. The second keeps every item above a
// certain rank, the cut, and an evenly spread share of those at it. A definition is something that
// is written once, before the first item that needs it: it is counted under the highest such rank.
#pragma once

#include <glib.h>

#include "model/histogram.h"

#define RANK_COUNT (1u << HISTOGRAM_BUCKET_BITS) // ranks count from 1

// It begins as all zeroes, with room in `needed_at` for every definition.
struct size_budget {
	uint64_t bytes[RANK_COUNT];
	uint16_t *needed_at; // by definition: the highest rank that needs it, or 0
	uint32_t cut;        // 0 keeps everything
	uint64_t left;       // for items at the cut
	double share, credit;
};

static inline void budget_need(struct size_budget *budget, uint32_t rank, size_t definition,
			       uint64_t price)
{
	uint16_t *needed_at = &budget->needed_at[definition];

	if (likely(rank <= *needed_at))
		return;
	budget->bytes[*needed_at] -= price;
	budget->bytes[rank] += price;
	*needed_at = (uint16_t)rank;
}

uint64_t budget_total(const struct size_budget *budget);

// Ends the first pass.
void budget_settle(struct size_budget *budget, uint64_t bytes);

// Offers an item at the cut. Return: whether it is among the evenly spread share that is kept.
bool budget_offer(struct size_budget *budget, uint64_t price);

// Takes @price and @reserve from `left`. The caller later returns what it did not need of @reserve.
// Return: false if less than that is left.
bool budget_pay(struct size_budget *budget, uint64_t price, uint64_t reserve);
