// How a process gets its plans from rectrace. For each module it connects to an abstract Unix
// socket, and sends one struct plan_request, with the module's open file if it still has that.
// rectrace answers with the plan, or with nothing if the module was not chosen, and hangs up.
#pragma once

#include <limits.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/bytes.h"

#define AGENT_FILE "librec-agent.so"
// Names the socket, in the environment of a program that `rectrace record` runs.
#define PLANNER_VARIABLE "REC_PLANNER"
#define PLANNER_NAME_MAX 64

struct plan_request {
	// If not 0, no plan is wanted. A process with no recording to tell is about to run a
	// program that the agent cannot get into, for this enum child_error.
	uint32_t exec_error;
	uint32_t is_program;
	char path[PATH_MAX];
	char real_path[PATH_MAX]; // with links followed; empty if the process cannot tell
};

enum module_role {
	MODULE_ORDINARY,   // may be chosen
	MODULE_DIVERTED,   // the C library or the loader
	MODULE_LEFT_ALONE, // part of the recorder, or of a sanitizer
};

enum module_role module_role_of(const char *path);

// Return: the size of the @address that the abstract socket @name has.
socklen_t abstract_address(struct sockaddr_un *address, const char *name);
// Whether the other end of @connection is a process of this user, or of root.
bool peer_is_trusted(int connection);

// Return: whether all of it was sent. @file may be -1.
bool plan_request_send(int connection, const struct plan_request *request, int file);
// Return: whether all of it came. The caller closes @file, unless that is -1.
// With NULL for @file, none is taken.
bool plan_request_receive(int connection, struct plan_request *request, int *file);
