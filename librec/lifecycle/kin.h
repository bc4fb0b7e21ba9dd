// Tells the nearest recording of a process that is about to leave the run.
#pragma once

#include "common/format/schema.h"

// This process runs a program that will not be instrumented. Context: inside a guard, or in a
// child of vfork().
// Return: false if somebody should be told, but there is no recording to tell.
bool kin_tell_of_exec(enum child_error why);
