// The text that each function goes by in JSON and exports. Scripts rely on it, so it never changes.
#pragma once

#include "read/run.h"

// Sets `text`, `brief` and `notes` for each struct name in @functions, from its symbol, file, line
// and module.
void titles_assign(const GPtrArray *functions, bool full_names, GStringChunk *strings);
