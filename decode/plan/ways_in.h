// Finds every way by which control can come to an op, other than from the op before it.
#pragma once

#include "plan/survey.h"

// Sets the ops' ways and the padding, and notes how each part is entered. Landing pads get
// ROLE_LANDING if they are to be hooked.
void ways_in_mark(struct survey *survey, bool hooks_landings);
