// Asks rectrace for a plan: see common/plan/request.h.
#pragma once

#include "common/elf/loader.h"

// Appends the answer of @planner about @image, whose file is at @path, to @plan.
// Context: inside a guard. It may take seconds. Return: why there is no answer, or NULL.
const char *client_get_plan(const char *planner, const struct image *image, const char *path,
			    struct buffer *plan);
// Has rectrace list this process in the run, with this enum child_error.
void client_tell_of_exec(uint32_t error);
