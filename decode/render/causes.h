// The words of an explanation, for `slowest --explain` and for the viewer.
#pragma once

#include "explain/explain.h"

// What follows the call path of @cause, such as "  (estimated)". Not escaped. The caller frees it.
char *cause_remarks(const struct explanation *explanation, const struct cause *cause);

static inline const struct instance *verdict_longest(const struct verdict *verdict)
{
	return verdict->calls->pdata[0];
}

static inline uint64_t verdict_mean(const struct verdict *verdict, uint64_t sum)
{
	return group_mean(&(struct group){ verdict->calls->len }, sum);
}

// It is safe for a terminal. The caller frees it.
char *verdict_sentence(const struct explanation *explanation, const struct verdict *verdict);

// As JSON spells it.
const char *activity_key(enum activity activity);
