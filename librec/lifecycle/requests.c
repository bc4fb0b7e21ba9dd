// What a program asks of the flusher. Neither call takes a lock.
#include <errno.h>
#include <librec.h>

#include "lifecycle/life.h"
#include "lifecycle/lifecycle.h"
#include "recording/rcu.h"
#include "thread/self.h"

int rec_flush(void)
{
	int err = 0;

	if (self.inside || life_is_foreign())
		return -EPERM;
	if (!life.starter)
		return 0;
	rcu_enter();

	struct recorder *recorder = rcu_read(life.current);

	if (recorder)
		err = flusher_flush(&recorder->flusher, UINT64_MAX);
	rcu_exit();
	return err;
}

int rec_snapshot(void)
{
	lifecycle_settle();

	struct recording *recording = recording_get();

	if (!recording || !recording->keeps)
		return -ESRCH;
	atomic_store(&recording->snapshot_wanted, true);
	rings_wake_flusher(&recording->rings, BELL_REQUEST);
	return 0;
}
