// Marks that the library makes itself.
// Context: any thread, signal handlers included, outside a guard.
#pragma once

#include "common/format/values.h"

// Records a mark with up to three numbers. @about is the enter of its span, if its kind has one.
void mark_numbers(enum mark_kind kind, uint64_t about, const uint64_t *numbers, size_t count);

// Notes a call that made no sense, and was ignored.
void mark_misuse(const char *what);
