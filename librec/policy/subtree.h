// The roots of subtree rules, and of samples, that a thread is inside. While there is one the
// thread is diverted, so that every probe comes to ask.
// Context: the thread itself and its signal handlers. No system call, no vector register.
#pragma once

#include "policy/policy.h"

struct root {
	uintptr_t sp;
	uint32_t site, rank;
	uint32_t repeats; // calls of the same site that are open inside this one
	bool samples;     // sampling made its choice here
	bool by_hand;     // so its exit will come, whatever changes
	bool skips;       // sampling has left it out
};

// Only a root that outranks those around it matters, so ranks rise and the depth is bounded.
struct subtrees {
	uint32_t epoch, depth;
	struct root roots[FILTER_SUBTREE_RANKS_MAX + 1];
};

// For the hooks' early return: one of these two, or, in a subtree that hides all but other roots,
// the epoch in which that began.
#define VIEW_OUTSIDE 0
#define VIEW_INSIDE 1
extern __thread uint32_t subtree_view __attribute__((tls_model("initial-exec")));
extern _Atomic uint32_t subtree_epoch; // counts changes of the rules

// Whether sampling leaves out all that the thread does now. Unlike sample_is_skipping(), this
// first catches up with any change of the settings.
bool subtree_is_skipped(void);

// Whether a call of a site with @verdict is recorded, here and now.
bool subtree_shows(struct verdict verdict);

/**
 * subtree_enter() - Note a call of @site, whose stack pointer is @sp. Call before subtree_shows().
 * Return: whether its end must be reported, by one of the three functions below.
 */
bool subtree_enter(struct verdict verdict, uint32_t site, uintptr_t sp);

// Likewise for a hand-written span.
bool subtree_enter_span(struct verdict verdict, uint32_t site, uintptr_t sp);

// A call of @site has ended at about @sp. Any site may be reported.
void subtree_exit(uint32_t site, uintptr_t sp);

// Whether the innermost subtree has its root at @sp.
bool subtree_began_at(uintptr_t sp);

// The functions entered at exactly @sp have returned: one, or a chain of tail calls.
void subtree_return(uintptr_t sp);

// The calls with stack pointers from @low up to, but not including, @high are gone.
void subtree_unwind(uintptr_t low, uintptr_t high);

// Under the registry's lock: the rules have changed, so every thread starts outside any subtree.
// @top_shown is the highest rank that shows.
void subtree_forget_all(uint32_t top_shown);

// Under the registry's lock: another setting has changed. A function that sampling had left out
// may now never report its exit, so every thread stops waiting for one.
void subtree_note_change(void);

// Starts a task's subtrees inside the one that the thread is in.
void subtree_inherit(struct subtrees *heir);

// Swaps the thread's subtrees with a task's.
void subtree_exchange(struct subtrees *other);
