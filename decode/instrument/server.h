// Answers the requests for plans of a program and its descendants: see common/plan/request.h.
#pragma once

#include <glib.h>

struct server;

// After choice_parse(). It runs on threads that take no signal. Fails if it cannot start.
struct server *server_start(void);
// The name of its socket.
const char *server_name(const struct server *server);
// Return: a struct child_entry for each process that told of its exec. The caller frees them.
GArray *server_stop(struct server *server);
