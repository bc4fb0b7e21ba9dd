// A compiler may load an import's address into a register once, and call through that. Such a load
// can be given the import's trampoline instead, if nothing but calls ever sees the value.
#pragma once

#include "plan/survey.h"

// Gives ROLE_LOAD to each such load from one of @slots. The functions must have been found.
void loads_mark(struct survey *survey, GHashTable *slots);
