// What the libFuzzer targets share. scripts/fuzz builds and runs them.
#pragma once

#include <stdlib.h>

#include "common/base/file.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Unlike assert(), it cannot be compiled out.
#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

// The one nameless file that a target has.
struct scratch_file {
	int fd;
	char path[32];
};

const struct scratch_file *scratch_fill(struct text bytes);

// Requires that all of @text may be read.
void require_readable(struct text text);
