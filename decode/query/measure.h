// The figures of a name that flags and outputs speak of.
#pragma once

// The durations from MEASURE_MIN on are those of whole calls only: a call that was cut by the end
// of the trace, the window or a gap adds to the calls, the total and the self time alone.
enum measure {
	MEASURE_TOTAL, // counts recursion once
	MEASURE_SELF,
	MEASURE_CALLS,
	MEASURE_MIN,
	MEASURE_MEAN,
	MEASURE_P50,
	MEASURE_P99,
	MEASURE_P999,
	MEASURE_MAX,
	MEASURE_COUNT,
};

#define MEASURE_NAMES "total|self|calls|min|mean|p50|p99|p99.9|max"

// "total", "p99.9"
const char *measure_name(enum measure measure);

// As JSON and CSV spell it: "total", "p999"
const char *measure_key(enum measure measure);
