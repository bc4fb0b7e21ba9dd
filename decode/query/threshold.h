// A limit as --fail-if gives it: NAME.MEASURE, one of > >= < <=, and an amount or a percentage.
#pragma once

#include "query/measure.h"
#include "query/name_pattern.h"

#define THRESHOLD_FORM "NAME.MEASURE>LIMIT"

struct threshold {
	const char *text; // as typed
	char *name;       // a glob
	const struct name_pattern *pattern;
	enum measure measure;
	bool below, or_equal;
	bool relative;     // the limit is a percentage
	long double limit; // else nanoseconds, ticks or calls
};

// A struct threshold for each of @texts, which may be NULL. The caller frees the array.
GArray *thresholds_parse(const struct query *query, const GPtrArray *texts, GError **error);

bool threshold_is_about(const struct threshold *threshold, const struct name *name);

// Whether @amount fails the check. A relative limit is a share of @base.
bool threshold_is_crossed(const struct threshold *threshold, long double amount, long double base);

// Sets the error of a check that matches no call in @run, since that must not pass. Return: false.
bool threshold_unmatched(const struct threshold *threshold, const struct run *run, GError **error);
