// Completes the sites of functions from the debug files on this machine.
#pragma once

#include "read/run.h"

// Gives symbols to the functions of stripped modules and, if @options ask for them, file and line
// to all that lack them. Warns of modules that stay nameless.
void debug_info_complete(struct run *run, const struct run_options *options);
// Closes the files that it has kept open for a followed run.
void debug_info_release(struct run *run);

// Appends a log entry for each site of @trace that debug files have completed.
void debug_info_put(const struct trace *trace, struct buffer *entries);
