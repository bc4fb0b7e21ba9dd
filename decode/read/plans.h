// Keeps what the traces of a run say of the modules that were not rebuilt.
#pragma once

#include "read/run.h"

// An empty run->plans.
GTree *plans_create(void);

// Takes the structure of a plan's entry, in place of any that @trace had for that module.
// Return: false if it is damaged.
bool plans_take(struct trace *trace, struct text bytes);
