// Clang before 17 calls its entry hook even in a naked function. The instructions that load the
// hook's arguments overwrite the function's own, so no hook can undo the harm, and no flag stops
// it.
#pragma once

#include <stdbool.h>

// Turns those instructions into nops, if the file at @path is a linked one for x86-64.
// Return: false, with errno set, if there are some and they cannot be written.
bool naked_functions_mend(const char *path);
