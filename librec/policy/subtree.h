// The roots of subtree rules that a thread is inside. While there is one the thread is diverted,
// so that every probe comes to ask.
// Context: the thread itself and its signal handlers. No system call, no vector register.
#pragma once

#include "policy/policy.h"

// Whether a call of a site with @verdict is recorded, here and now.
bool subtree_shows(struct verdict verdict);

/**
 * subtree_enter() - Note a call of @site, whose stack pointer is @sp. Call before subtree_shows().
 * Return: whether its end must be reported, by one of the three functions below.
 */
bool subtree_enter(struct verdict verdict, uint32_t site, uintptr_t sp);

// A call of @site has ended at about @sp. Any site may be reported.
void subtree_exit(uint32_t site, uintptr_t sp);

// Whether the innermost subtree has its root at @sp.
bool subtree_began_at(uintptr_t sp);

// The functions entered at exactly @sp have returned: one, or a chain of tail calls.
void subtree_return(uintptr_t sp);

// The calls with stack pointers from @low up to, but not including, @high are gone.
void subtree_unwind(uintptr_t low, uintptr_t high);

// Under the registry's lock: the rules have changed, so every thread starts outside any subtree.
void subtree_forget_all(void);
