// OpenTelemetry's environment variables. An empty one is unset; a bad one is ignored, with a
// warning.
#pragma once

#include <glib.h>
#include <stdint.h>

const char *variable_text(const char *name);
uint64_t variable_number(const char *name, uint64_t least, uint64_t fallback);

// "k=v,k=v" with percent-encoded values, as keys and values by turns. Never NULL.
GPtrArray *variable_pairs(const char *name);

// @suffix after the first of @prefixes that makes it a set variable, or else after the last.
// The name lasts for ever.
const char *variable_choose(const char *const *prefixes, const char *suffix);
