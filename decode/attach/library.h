// Gets librec into the process, unless it is there, and has it start a session.
#pragma once

#include "attach/modules.h"

// Whether the program came with librec, and did not only get it from an earlier attach.
bool library_is_programs_own(const struct modules *modules);
// Fails if the process cannot be given what it needs. @instruments: it needs the agent.
void library_check(const struct process *process, const struct modules *modules, bool instruments);
// The session will connect to @socket. Return: for how many microseconds a thread was held.
int64_t library_call(const struct process *process, struct modules *modules, bool instruments,
		     const char *socket);
