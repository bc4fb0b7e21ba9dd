// Claims the path of a new run's trace, before the program records. These fail if they cannot.
#pragma once

#include "common/output/path.h"

// Makes a new run at the output of @settings for the process @pid. No file changes yet.
void claim_init(struct output_path *target, const struct settings *settings, int pid);
// Return: whether an earlier trace was removed.
bool claim_make_way(const struct output_path *target, const struct settings *settings);
// Its path, as the user would type it here.
const char *claim_short_path(const struct output_path *target);
