// Finds the functions of the C library and the loader that must pass through librec.
#pragma once

#include "plan/survey.h"

// Gives their parts a diversion, before the ops are read.
void diversions_find(struct survey *survey, bool with_locks);
// Gives their first ops ROLE_DIVERT, once the ways in are known.
void diversions_mark(struct survey *survey);
// Appends to @refusal a phrase that names those which have no window, if there are any.
void diversions_check(const struct survey *survey, struct buffer *refusal);
