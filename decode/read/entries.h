// Turns the entries of a trace's log into its sites, modules, changes and children.
#pragma once

#include "read/run.h"

// Adds the sites that every trace has without an entry.
void entries_init(struct trace *trace);

// Takes in the body of one log block. Return: false if any of it was damaged.
bool entries_take(struct trace *trace, struct text entries);
