#include "export/size_budget.h"

uint64_t budget_total(const struct size_budget *budget)
{
	uint64_t total = 0;

	for (uint32_t rank = 1; rank < RANK_COUNT; rank++)
		total += budget->bytes[rank];
	return total;
}

void budget_settle(struct size_budget *budget, uint64_t bytes)
{
	uint32_t rank = RANK_COUNT - 1;

	for (; rank && budget->bytes[rank] <= bytes; rank--)
		bytes -= budget->bytes[rank];
	budget->cut = rank;
	budget->left = bytes;
	budget->share = rank ? (double)bytes / (double)budget->bytes[rank] : 1;
}

bool budget_offer(struct size_budget *budget, uint64_t price)
{
	bool due = budget->credit >= 0;

	budget->credit += budget->share * (double)price;
	return due;
}

bool budget_pay(struct size_budget *budget, uint64_t price, uint64_t reserve)
{
	if (price + reserve > budget->left)
		return false;
	budget->left -= price + reserve;
	budget->credit -= (double)price;
	return true;
}
