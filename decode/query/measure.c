#include "query/measure.h"

static const char *const measure_names[MEASURE_COUNT] = {
	[MEASURE_TOTAL] = "total", [MEASURE_SELF] = "self",  [MEASURE_CALLS] = "calls",
	[MEASURE_MIN] = "min",     [MEASURE_MEAN] = "mean",  [MEASURE_P50] = "p50",
	[MEASURE_P99] = "p99",     [MEASURE_P999] = "p99.9", [MEASURE_MAX] = "max",
};

const char *measure_name(enum measure measure)
{
	return measure_names[measure];
}

const char *measure_key(enum measure measure)
{
	return measure == MEASURE_P999 ? "p999" : measure_names[measure];
}
