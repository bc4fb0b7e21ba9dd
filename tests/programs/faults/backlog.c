// Linked into a program, with --wrap=rec_flush, this makes a backlog certain on any machine. If
// STALLED is set, nothing is written from main() until the exit, or until a number of flushes have
// been asked for and ignored.
#include <stdlib.h>

#include "stall.h"

#define FLUSHES_IGNORED 32

// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_rec_flush(void);
int __wrap_rec_flush(void);

__attribute__((no_instrument_function)) int __wrap_rec_flush(void)
{
	static _Atomic unsigned flushes;

	if (holding && flushes++ < FLUSHES_IGNORED)
		return 0;
	holding = false;
	return __real_rec_flush();
}
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((constructor, no_instrument_function)) static void hold(void)
{
	holding = getenv("STALLED");
}

__attribute__((destructor, no_instrument_function)) static void let_go(void)
{
	holding = false;
}
