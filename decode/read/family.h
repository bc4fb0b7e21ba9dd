// Finds the files of the descendants of the traces that were named. For read/ only.
//
// A file belongs by the ids in it, so renaming it or its ancestor changes nothing. It may lie
// beside that ancestor, or in the refuge. A snapshot is nobody's descendant, and has none.
#pragma once

#include "read/run.h"

// Adds @trace to the run, which takes it over. Return: false if the run has that process already.
bool family_adopt(struct run *run, struct trace *trace);

// Adopts the descendants of run->roots. Another call looks only at the files that are new.
void family_find(struct run *run);

// Sets run->absent and run->is_whole. The traces must have been loaded.
void family_list_absent(struct run *run);
