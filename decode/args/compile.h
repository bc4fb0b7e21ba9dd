// Compiles requests into the captures of one module: see common/plan/capture.h.
#pragma once

#include "args/request.h"
#include "args/signature.h"

struct compiler *compiler_create(void);
void compiler_destroy(struct compiler *compiler);

// A function that some request has matched.
struct target {
	const struct signature *signature; // NULL if it has no DWARF
	const struct request *known;       // what is known of it otherwise, or NULL
	bool follows_abi;
};

// These add to the function at hand. A key that it has already is replaced.

// Return: false if @target has no such value.
bool compiler_add(struct compiler *compiler, const struct target *target,
		  const struct wanted_value *value, GError **error);
// All arguments and the result. Return: false if they are not known.
bool compiler_add_all(struct compiler *compiler, const struct target *target, GError **error);

// Ends the function at hand, whose code is there.
void compiler_end(struct compiler *compiler, uint32_t start, uint32_t size);
// The function that has just ended has a cold part there.
void compiler_add_part(struct compiler *compiler, uint32_t start, uint32_t size);

// Appends PLAN_CAPTURES, if there are any. @replaced has the starts, as pointers, of the functions
// that trampolines trace in place of their hooks.
void compiler_write(struct compiler *compiler, GHashTable *replaced, struct buffer *out);
