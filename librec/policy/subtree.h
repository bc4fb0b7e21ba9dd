// The roots of subtree rules, and of samples, that a flow is inside. While the innermost one
// hides, inline probes and hooks find their ring closed, and so come to ask.
// Context: the thread itself and its signal handlers. No system call, no vector register.
#pragma once

#include "policy/sample.h"
#include "policy/verdict.h"

// self.view lets hooks return early. It is one of these two; but in a subtree that hides all except
// other roots, it is the epoch in which that subtree began.
// self.view_sp is the stack pointer of the innermost root if that is a hand-written span, and else
// UINTPTR_MAX. A function that exits above it may have been entered outside the subtree.
#define VIEW_OUTSIDE 0
#define VIEW_INSIDE 1
extern _Atomic uint32_t subtree_epoch; // counts changes of the rules

// Whether sampling leaves out all that the thread does now. Unlike sample_is_skipping(), this
// first catches up with any change of the settings.
bool subtree_is_skipped(void);

// Drops the roots that a change has left without a meaning, or without an exit.
void subtree_catch_up(uint32_t epoch);

// The innermost root, or NULL.
static inline struct root *subtree_innermost(void)
{
	struct subtrees *state = &self.flow->subtrees;

	if (!state->depth)
		return NULL;

	// Relaxed: a thread that is late by a moment follows the old rules for that long.
	uint32_t epoch = atomic_load_explicit(&subtree_epoch, memory_order_relaxed);

	if (unlikely(state->epoch != epoch))
		subtree_catch_up(epoch);
	return state->depth ? &state->roots[state->depth - 1] : NULL;
}

// Whether a call of a site with @verdict is recorded, here and now.
static inline bool subtree_shows(struct verdict verdict)
{
	const struct root *root = subtree_innermost();

	return max_u64(verdict.rank, root ? root->rank : 0) & 1 && !sample_is_skipping();
}

/**
 * subtree_enter() - Note a call of @site, whose stack pointer is @sp. Call before subtree_shows().
 * Context: the thread has a flow.
 * Return: whether its end must be reported, by one of the three functions below.
 */
bool subtree_enter(struct verdict verdict, uint32_t site, uintptr_t sp, bool by_hand);

// A call of @site has ended at about @sp. Any site may be reported.
void subtree_exit(uint32_t site, uintptr_t sp);

// The calls with stack pointers from @low up to, but not including, @high are gone.
void subtree_unwind(uintptr_t low, uintptr_t high);

// Whether the innermost subtree has its root in a function at @sp.
static inline bool subtree_began_at(uintptr_t sp)
{
	const struct root *root = subtree_innermost();

	return root && root->sp == sp;
}

// The functions entered at exactly @sp have returned: one, or a chain of tail calls.
static inline void subtree_return(uintptr_t sp)
{
	if (unlikely(subtree_began_at(sp)))
		subtree_unwind(sp, sp + 1);
}

// Under the registry's lock: the rules have changed, so every thread starts outside any subtree.
// @top_shown is the highest rank that shows.
void subtree_forget_all(uint32_t top_shown);

// Under the registry's lock: another setting has changed. A function that sampling had left out
// may now never report its exit, so every thread stops waiting for one.
void subtree_note_change(void);

// Starts a new @task inside the subtree that the thread is in.
void subtree_inherit(struct flow *task);
