// A program or shared object, as a trace names it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct module {
	const char *path;
	const char *build_id;      // in hexadecimal; may be empty
	uint64_t recorded_real_ns; // CLOCK_REALTIME when its trace began
	bool is_planned;           // its own functions were traced by a plan, and not by hooks
	bool is_idle;              // only an earlier recording of the process traced them
};
