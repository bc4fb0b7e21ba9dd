// What `rectrace record` does once the program has ended.
#pragma once

#include "common/config/settings.h"
#include "launch/finish.h"

// Finishes the trace at @path, and says what it holds and what to run next, or why there is none.
void conclude_recording(const char *program, const char *path, const struct known_ending *known,
			const struct settings *settings);
