// The arguments and results of common functions of the C library.
#pragma once

#include "args/request.h"

// Return: a request that gives the place and type of each, or NULL if @name is not known.
struct request *known_request(const char *name);
