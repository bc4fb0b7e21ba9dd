// What keeps a program from being instrumented, as far as can be told before it runs. Each gives
// the cause and the remedy in words, or NULL if there is none.
#pragma once

#include <stdbool.h>

#include "common/base/bytes.h"

// Of this machine, and of the rules that this process and its children are under.
const char *obstacle_of_system(void);
// Of the program file at @path, or of a script's interpreter. librec/sources/planned/exec.c judges
// its descendants, apart from this because it may run in a child of vfork() and cannot allocate.
const char *obstacle_of_program(const char *path);
// The words for REC_PATCH=off.
const char *obstacle_of_patch_off(void);
