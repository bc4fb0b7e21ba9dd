#pragma once

#include "common/format/schema.h"

/*
 * Adds the ring files in @dir that this user's dead processes left to their traces, and removes
 * them. @predecessor is the id of the trace that this process wrote before it called exec, if it
 * did.
 */
void orphans_recover(const char *dir, uint64_t predecessor);
// Does so only for the other processes of @run. Return: how many have rings that must wait.
unsigned orphans_recover_run(const char *dir, uint64_t run, uint64_t own_id);
// Tells the living process whose trace is @parent of @child, if its ring file is in @dir.
// Return: whether it is.
bool orphans_tell_parent(const char *dir, uint64_t parent, struct child_entry child);
