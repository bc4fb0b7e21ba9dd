// How a process gets its plans from rectrace. For each module it connects to an abstract Unix
// socket, and sends one struct plan_request, with the module's open file if it still has that.
// rectrace answers with the plan, or with nothing if the module was not chosen, and hangs up.
#pragma once

#include <limits.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/bytes.h"

// Names the socket, in the environment of a program that `rectrace record` runs.
#define PLANNER_VARIABLE "REC_PLANNER"
#define PLANNER_NAME_MAX 64

struct plan_request {
	uint32_t is_program;
	char path[PATH_MAX];
};

// Return: the size of the @address that the abstract socket @name has.
socklen_t abstract_address(struct sockaddr_un *address, const char *name);
// Whether the other end of @connection is a process of this user, or of root.
bool peer_is_trusted(int connection);

// Return: whether all of it was sent. @file may be -1.
bool plan_request_send(int connection, const struct plan_request *request, int file);
// Return: whether all of it came. The caller closes @file, unless that is -1.
bool plan_request_receive(int connection, struct plan_request *request, int *file);
