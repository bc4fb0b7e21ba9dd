// Every slow path on a program's thread runs inside a guard, which keeps the program's signal
// handlers, cancellation and own probes out, and puts errno back afterwards.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct guard {
	uint64_t signals;
	bool blocks_signals;
	int cancel_state;
	int saved_errno;
};

/**
 * guard_enter() - Begin a slow path.
 * Context: anywhere, signal handlers included. Costs a system call, as does guard_exit().
 * Return: false, with nothing to undo, if this thread is inside the library already: the caller is
 * a function of the program that the library called, such as a traced malloc, and must record
 * nothing.
 */
#define guard_enter(guard) guard_enter_if_active(guard, true)
// While nothing is recorded, handlers record nothing either, so this makes no system call then.
bool guard_enter_if_active(struct guard *guard, bool active);
// Leaves SIGCHLD unblocked if it has no handler, for one more system call. The kernel drops such a
// signal only if the child's parent thread would take it, and otherwise interrupts another thread.
bool guard_enter_for_long(struct guard *guard, bool active);
void guard_exit(const struct guard *guard);

// For a thread that the library has started. It takes no signal, and whatever code of the program
// it calls records nothing.
void guard_forever(void);
// The last thing that such a thread does.
void guard_before_return(void);

// Not null in a program built with ThreadSanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern void __tsan_init(void) __attribute__((weak));
