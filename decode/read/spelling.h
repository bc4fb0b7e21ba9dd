// How names are written for a person: as briefly as still tells each from the others in the run.
#pragma once

#include "read/run.h"
#include "symbols/outline.h"

// Sets `shown` and `spelling` for each span and function in @names, from its `text`, `brief`,
// `notes`, `key` and symbol. They may be of several runs.
void spellings_assign(const GPtrArray *names, const struct run_options *options,
		      GStringChunk *strings);

// Sets just the texts of its `spelling`, as if there were no other name.
void name_spell_alone(struct name *name, GStringChunk *strings);

// The outline of a function of C++ or Rust, or NULL for any other name. It points into
// *@signature. The caller frees both.
GArray *name_outline(const struct name *name, char **signature);
