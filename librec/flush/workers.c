#include "flush/workers.h"

#include <sys/prctl.h>

#include "common/base/futex.h"
#include "thread/guard.h"

#define DISMISSED UINT32_MAX
#define LONG_NS 3600000000000

static void *run_hand(void *argument)
{
	struct crew *crew = argument;
	uint32_t hand = atomic_fetch_add(&crew->numbered, 1) + 1, seats;

	guard_forever();
	prctl(PR_SET_NAME, "librec");
	while ((seats = atomic_load(&crew->seats)) != DISMISSED) {
		if (!seats)
			futex_wait(&crew->seats, 0, LONG_NS);
		// ORDER(crew_join:A), pairs with crew_call:A.
		if (!seats || !atomic_compare_exchange_strong(&crew->seats, &seats, seats - 1))
			continue;
		crew->work(crew->argument, hand);
		// ORDER(crew_done:A), pairs with crew_wait:A.
		atomic_fetch_add(&crew->done, 1);
		futex_wake_all(&crew->done);
	}
	guard_before_return();
	return NULL;
}

void crew_start(struct crew *crew, uint32_t count, void (*work)(void *argument, uint32_t hand),
		void *argument)
{
	crew->work = work;
	crew->argument = argument;
	while (crew->count < count &&
	       !pthread_create(&crew->threads[crew->count], NULL, run_hand, crew))
		crew->count++;
}

void crew_stop(struct crew *crew)
{
	atomic_store(&crew->seats, DISMISSED);
	futex_wake_all(&crew->seats);
	for (uint32_t i = 0; i < crew->count; i++)
		pthread_join(crew->threads[i], NULL);
}

void crew_run(struct crew *crew, size_t others)
{
	uint32_t called = (uint32_t)min_u64(others, crew->count), done;

	if (called) {
		atomic_store(&crew->done, 0);
		// ORDER(crew_call:A), pairs with crew_join:A.
		atomic_store(&crew->seats, called);
		futex_wake(&crew->seats, (int)called);
	}
	crew->work(crew->argument, 0);
	if (called)
		called -= atomic_exchange(&crew->seats, 0); // there is nothing left for latecomers
	// ORDER(crew_wait:A), pairs with crew_done:A.
	while (called && (done = atomic_load(&crew->done)) < called)
		futex_wait(&crew->done, done, LONG_NS);
}
