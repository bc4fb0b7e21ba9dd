// rectrace report: the sections on memory, locks, frames and counters.
#pragma once

#include "render/json.h"
#include "sections/sections.h"

// Prints an empty line before each section, except before the first if that @leads the output.
void sections_print(const struct sections *sections, struct out *out, bool leads);

// Writes the key of each section that has anything to show.
void sections_write(const struct sections *sections, struct json *json);
