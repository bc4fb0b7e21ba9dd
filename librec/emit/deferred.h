// A recorded function that jumps to a hidden one ends when that one does. Until then its exit is
// *deferred*: it waits in the flow, under the stack pointer that the two functions share.
// Context: a thread that has a flow, and its signal handlers. No system call, no vector register.
#pragma once

#include "code/function.h"

// Takes over one count of @target's `held_exits`. Return: false if too many are waiting.
bool deferred_add(uint32_t site, uintptr_t sp, struct function *target);
// Return: the site whose exit was deferred at @sp, or 0. Later ones were left by a jump.
uint32_t deferred_take(uintptr_t sp);
// Drops those with stack pointers from @low up to, but not including, @high.
void deferred_unwind(uintptr_t low, uintptr_t high);
