// Chooses a window for each op that has a role.
#pragma once

#include "plan/survey.h"

// For patches that may be taken out again: see struct plan_patch.
void windows_avoid_straddling(struct survey *survey);
// Gives ops the roles from ROLE_FEEDS on. A function whose entry or exits have no room gets a
// doubt, and loses those roles. A file that @has_hooks keeps their calls where they are.
void windows_choose(struct survey *survey, bool allows_hops, bool has_hooks);

// The last op of the window that begins at @first.
static inline const struct op *window_last(const struct op *first)
{
	while ((first[1].roles & (ROLE_MOVED | ROLE_FIRST)) == ROLE_MOVED)
		first++;
	return first;
}

// Whether the window is one jump or call through an import's slot, and needs no trampoline.
static inline bool window_is_import(const struct op *first, const struct op *last)
{
	return first == last && (first->roles & ~(ROLE_FIRST | ROLE_MOVED)) == ROLE_IMPORT &&
	       (first->kind == OP_JUMP_INDIRECT || first->size == PLAN_PATCH_MAX);
}
