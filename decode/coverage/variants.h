// A compiler may make several functions of one in the source: the variants of a constructor, the
// thunks of a method, and parts such as f.part.0. Coverage counts them as one.
#pragma once

#include "replay/event.h"

// "f" of "f.part.0", interned; or else @symbol.
const char *variant_whole(const char *symbol);
// An interned text that all the variants of one function share.
const char *variant_identity(const char *symbol);

struct variant {
	unsigned rank; // is higher in one that another hands its work to
	const char *identity;
};

// Return: an array by name index, to g_free().
struct variant *variants_create(const struct run *run);

// Counts the enter @event in @calls, by name index. When one variant hands its work to another, the
// source has one call, which is the inner one's.
void variants_count_call(uint64_t *calls, const struct variant *variants,
			 const struct event *event);
