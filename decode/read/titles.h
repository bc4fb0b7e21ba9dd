// The text that each function goes by: the shortest that tells it from the others in the run.
#pragma once

#include "read/run.h"

// Sets `text` for each struct name in @functions, from its symbol, file, line and module.
void titles_assign(const GPtrArray *functions, bool full_names, GStringChunk *strings);
