// One attach, from the first look at the process until that is as it was.
#pragma once

#include "common/output/path.h"
#include "launch/finish.h"

struct session {
	int pid;
	uint64_t duration_ns; // or 0 for no end
	bool ignores_seccomp;
	const struct settings *settings; // which the environment has too

	// What session_run() fills in:
	struct output_path target;
	struct known_ending known;
};

// Fails if the process cannot be recorded.
void session_run(struct session *session);
