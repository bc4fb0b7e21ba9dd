// Adding to the sites of functions what debug files on this machine say about them.
#pragma once

#include "read/run.h"

// Gives symbols to the functions of stripped modules and, if @options ask for them, file and line
// to all that lack them. Warns of modules that stay nameless.
void debug_info_complete(struct run *run, const struct run_options *options);

// Appends log entries that hold what is known about the functions of @trace, if that is news.
void debug_info_put(const struct trace *trace, struct buffer *entries);
