// Keeps plans in the user's cache folder, where nobody else can read or change them.
#pragma once

#include "common/base/bytes.h"

// Appends the plan for @file to @out, which is empty: a kept one if that was made by this build of
// rectrace from the same bytes, and else a new one. Context: any thread.
void cache_get_plan(struct buffer *out, struct text file, unsigned wishes);
