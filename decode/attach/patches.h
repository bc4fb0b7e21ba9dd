// Writes the patches that the library has prepared, into a process whose threads all stand still.
#pragma once

#include "attach/process.h"
#include "attach/tracee.h"
#include "common/attach/protocol.h"

// Copies the lists that @ready names. The process may run.
struct patches *patches_fetch(const struct process *process, const struct attach_ready *ready);
void patches_destroy(struct patches *patches);

/**
 * patches_evade() - Move a thread out of the way of every patch, into the trampolines. So too each
 * place that one of its signal handlers will return to. Either is harmless without the patches.
 * @areas: of the process.
 * Return: false if it has to run on a little first.
 */
bool patches_evade(const struct patches *patches, const GArray *areas, struct tracee *tracee);

// Each patch is whole or absent, whenever rectrace is killed.
void patches_write(const struct patches *patches);
