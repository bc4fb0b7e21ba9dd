#include "export/size_budget.h"

void quota_init(struct quota *quota, size_t definitions)
{
	*quota = (struct quota){ .needed_at = g_new0(uint16_t, definitions + 1) };
}

void quota_deinit(struct quota *quota)
{
	g_free(quota->needed_at);
}

uint64_t quota_total(const struct quota *quota)
{
	uint64_t total = 0;

	for (uint32_t rank = 1; rank < RANK_COUNT; rank++)
		total += quota->bytes[rank];
	return total;
}

void quota_settle(struct quota *quota, uint64_t budget)
{
	uint32_t rank = RANK_COUNT - 1;

	for (; rank && quota->bytes[rank] <= budget; rank--)
		budget -= quota->bytes[rank];
	quota->cut = rank;
	quota->left = budget;
	quota->share = rank ? (double)budget / (double)quota->bytes[rank] : 1;
}

bool quota_offer(struct quota *quota, uint64_t price)
{
	bool due = quota->credit >= 0;

	quota->credit += quota->share * (double)price;
	return due;
}

bool quota_pay(struct quota *quota, uint64_t price, uint64_t deposit)
{
	if (price + deposit > quota->left)
		return false;
	quota->left -= price + deposit;
	quota->credit -= (double)price;
	return true;
}
