// The tables behind `rectrace --help`, in other forms. This runs while building.
#pragma once

#include "render/out.h"

void put_man_page(struct out *out);

// The function that completion.bash asks about commands and flags.
void put_completion_table(struct out *out);
