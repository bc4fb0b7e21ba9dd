#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether the library's __cyg_profile_func_enter() begins at @address.
bool portable_is_hook(uintptr_t address);
