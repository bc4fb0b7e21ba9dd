// Comparing, for sorts and trees.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

static inline int compare_u64(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

// For an array of uint64_t.
static inline int compare_u64_at(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

// For a GTree whose keys are strings.
static inline int compare_strings(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	return strcmp(a, b);
}
