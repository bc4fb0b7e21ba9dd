// Joins parts into functions, and finds their entries and exits, or a reason to leave them alone.
#pragma once

#include "plan/survey.h"

// Afterwards each leader lists its parts and has their head and their doubt. The ops of a function
// with no doubt have ROLE_ENTER and ROLE_EXIT, if @hooks is set.
void functions_find(struct survey *survey, bool hooks);
