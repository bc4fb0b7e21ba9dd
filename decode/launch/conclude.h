// What `rectrace record` does once the program has ended.
#pragma once

#include "common/output/path.h"
#include "launch/finish.h"

// Finishes the run at @target, and says what it holds and what to run next, or why there is none.
void conclude_recording(const char *program, const struct output_path *target,
			const struct known_ending *known, const struct settings *settings);
