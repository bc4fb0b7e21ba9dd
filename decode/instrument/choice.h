// What the user wants traced without a rebuild: --instrument, --libcalls, --args and --locks.
#pragma once

#include "cli/command.h"
#include "common/plan/request.h"

extern const struct flag choice_flags[];

// Whether any of them was given.
bool choice_is_made(void);
// Those given that patch even a rebuilt program, as "--args and --locks", or NULL. The caller frees
// it.
char *choice_patching_flags(void);
// Reads the flags, and fails if they are bad. @fallback, or NULL, stands in for no --instrument.
void choice_parse(const char *fallback);
// For a program that is patched as it loads, and stays so: see WISH_HOPS.
void choice_allow_hops(void);
// WISH_HOPS if that has been called, else 0.
unsigned choice_hops(void);
// Whether the module at @path could be chosen, and whether `rectrace cc` has built @file.
bool choice_can_trace(const char *path);
bool choice_is_rebuilt(struct text file);
// The enum plan_wish for @module, whose bytes are @file. It follows none of the module's paths.
// Context: any thread.
unsigned choice_wishes(const struct plan_request *module, struct text file);
// Whether the choice is more than `main`.
bool choice_may_name_libraries(void);
// The list of modules, as --instrument takes it, or NULL if it is empty.
const char *choice_text(void);
// Afterwards: warns of each name that no module or function had.
void choice_warn_of_unused(void);
