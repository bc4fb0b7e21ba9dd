// "Did you mean": the candidate nearest to what was typed.
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *best; // NULL until a candidate comes near enough
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
