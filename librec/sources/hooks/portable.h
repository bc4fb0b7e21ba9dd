// The hooks of -finstrument-functions, which are ordinary C functions on every processor.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether one of them begins at @address.
bool portable_is_hook(uintptr_t address);
