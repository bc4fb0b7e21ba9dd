// A function that one run's plan skipped can be compared in neither.
#pragma once

#include "query/query.h"

/**
 * common_ground_select() - Hide in both queries the functions that either run skipped.
 * @count: gets how many those are.
 * Return: false if the selection needs the calls of one that only one run has.
 */
bool common_ground_select(struct query *const pair[2], uint64_t *count, GError **error);
