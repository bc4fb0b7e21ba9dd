#include "flush/workers.h"

#include <sys/prctl.h>

#include "common/base/futex.h"
#include "thread/guard.h"
#include "thread/spawn.h"

#define DISMISSED UINT32_MAX
#define LONG_NS 3600000000000

static void *run_worker(void *argument)
{
	struct workers *workers = argument;
	uint32_t worker = atomic_fetch_add(&workers->numbered, 1) + 1, wanted;

	guard_forever();
	prctl(PR_SET_NAME, "librec");
	while ((wanted = atomic_load(&workers->wanted)) != DISMISSED) {
		if (!wanted)
			futex_wait(&workers->wanted, 0, LONG_NS);
		// ORDER(workers_join:A), pairs with workers_call:A.
		if (!wanted ||
		    !atomic_compare_exchange_strong(&workers->wanted, &wanted, wanted - 1))
			continue;
		workers->work(workers->argument, worker);
		// ORDER(workers_done:A), pairs with workers_wait:A.
		atomic_fetch_add(&workers->done, 1);
		futex_wake_all(&workers->done);
	}
	guard_before_return();
	return NULL;
}

void workers_start(struct workers *workers, uint32_t count,
		   void (*work)(void *argument, uint32_t worker), void *argument)
{
	workers->work = work;
	workers->argument = argument;
	while (workers->count < count &&
	       !spawn(&workers->threads[workers->count], run_worker, workers))
		workers->count++;
}

void workers_stop(struct workers *workers)
{
	atomic_store(&workers->wanted, DISMISSED);
	futex_wake_all(&workers->wanted);
	for (uint32_t i = 0; i < workers->count; i++)
		pthread_join(workers->threads[i], NULL);
}

void workers_run(struct workers *workers, size_t others)
{
	uint32_t called = (uint32_t)min_u64(others, workers->count), done;

	if (called) {
		atomic_store(&workers->done, 0);
		// ORDER(workers_call:A), pairs with workers_join:A.
		atomic_store(&workers->wanted, called);
		futex_wake(&workers->wanted, (int)called);
	}
	workers->work(workers->argument, 0);
	if (called)
		called -= atomic_exchange(&workers->wanted,
					  0); // there is nothing left for latecomers
	// ORDER(workers_wait:A), pairs with workers_done:A.
	while (called && (done = atomic_load(&workers->done)) < called)
		futex_wait(&workers->done, done, LONG_NS);
}
