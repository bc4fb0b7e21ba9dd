// When recordings start and stop: at load and exit, on request, and across fork().
//
// Locks are taken in the order control, registry. The current recorder is published by RCU, so that
// calls which only use it take neither.
#include "lifecycle/lifecycle.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "backend/backend.h"
#include "control/apply.h"
#include "lifecycle/configure.h"
#include "lifecycle/recorder.h"
#include "recording/message.h"
#include "recording/rcu.h"
#include "recording/registry.h"
#include "thread/attach.h"
#include "thread/guard.h"
#include "thread/self.h"

static struct recorder *current;
static struct mutex control;

// Under `control`.
static struct {
	bool born;
	bool start_due; // a forked child starts at its first probe: most only call exec
	struct settings settings;
	struct output_path target;
	struct guard fork_guard;
	const struct buffer *fork_frames; // those of the forking thread, or NULL
	bool spans_predate;               // the next recording may meet exits of earlier spans
} state;

// False until the first probe or the constructor, and again in any child: a fork wipes its page.
static _Atomic bool unborn;
static _Atomic bool *_Atomic settled = &unborn;
// The process that the state above belongs to. One made by _Fork() or clone() finds another here.
static _Atomic pid_t owner;
// The thread that is inside fork(), with the locks.
static struct self *_Atomic forking;

static int start(bool forked)
{
	bool alone = __libc_single_threaded;
	struct recorder *recorder;
	int err = recorder_create(&recorder, &state.settings, &state.target);

	if (err)
		return err;
	configure_pass_on(&state.target, recorder->id, alone);
	recorder->mapping.header->spans_predate = state.spans_predate;
	rcu_publish(current, recorder);
	registry_lock();
	if (!registry_attach(&recorder->mapping))
		message("there is no room for the names in %s, so they will be missing",
			recorder->ring_dir);
	// ORDER(recording_open:A), pairs with recording_get:A. Its fields come first.
	atomic_store(&recorder->flusher.recording->open, true);
	control_start(&state.settings, recorder->flusher.recording->rings.clock, forked);
	registry_unlock();
	return 0;
}

static int start_backend(const struct rec_backend *given)
{
	int err = backend_start(given);

	if (err == -EINVAL)
		message("rec_start: set the back end's size to its sizeof, and use no callback "
			"that is newer than this library");
	if (err)
		return err;
	registry_lock();
	control_start(&state.settings, CLOCK_KIND_LOGICAL, false);
	registry_unlock();
	return 0;
}

static int stop(enum ending_kind how)
{
	struct recorder *recorder = rcu_read(current);

	state.start_due = false;
	if (self.flow->inherited.size)
		self.flow->inherited.size = 0;

	// A thread that a debugger or a fault has stopped inside the library must not hold up exit.
	bool idle = registry_lock_unless_stuck();

	control_close();
	if (idle && backend_is_on())
		control_stop();
	state.spans_predate |= backend_is_on();
	backend_stop();
	if (idle)
		registry_unlock();
	if (!recorder || recorder->finished)
		return recorder ? -ETIMEDOUT : 0;
	idle &= recording_close(recorder->flusher.recording);
	if ((idle = idle && registry_lock_unless_stuck())) {
		control_stop();
		registry_attach(NULL);
		registry_unlock();
	}

	int err = recorder_finish(recorder, how);

	// The rings of a thread that is stuck stay in use, so no other recording can start.
	if (err == -ETIMEDOUT || !idle)
		return -ETIMEDOUT;
	state.spans_predate |= flusher_left_spans_open(&recorder->flusher);
	rcu_publish(current, NULL);
	if (how == ENDING_STOPPED) {
		rcu_wait();
		recorder_destroy(recorder);
	}
	return err;
}

static bool is_foreign(void)
{
	pid_t pid = atomic_load(&owner);

	return pid && pid != getpid();
}

// Begins a call that starts or stops. Return: false if it cannot be made here.
static bool control_enter(struct guard *guard)
{
	if (is_foreign() || !guard_enter(guard))
		return false;
	mutex_lock(&control);
	return true;
}

static void control_exit(const struct guard *guard)
{
	mutex_unlock(&control);
	guard_exit(guard);
}

static void before_fork(void)
{
	struct guard guard;

	if (!control_enter(&guard))
		return;
	const struct producer *producer = flow_producer(self.flow);

	forking = &self;
	state.fork_guard = guard;
	state.fork_frames = &self.flow->inherited;
	if (producer_has_begun(producer))
		state.fork_frames = flusher_open_frames(&current->flusher, producer);
	registry_lock_for_fork();
}

static void end_fork(void)
{
	struct guard guard = state.fork_guard;

	forking = NULL;
	control_exit(&guard);
}

static void after_fork_in_parent(void)
{
	if (forking != &self)
		return;
	if (registry_relock_after_fork())
		registry_unlock();
	end_fork();
}

static void inherit_frames(const struct buffer *frames)
{
	state.spans_predate |= !frames;
	if (frames == &self.flow->inherited)
		return;
	self.flow->inherited.size = 0;
	if (frames)
		buffer_put(&self.flow->inherited, frames->data, frames->size);
}

static void after_fork_in_child(void)
{
	struct recorder *recorder = rcu_read(current);

	if (forking != &self)
		return;
	rcu_after_fork_in_child();
	recording_forget();
	threads_after_fork_in_child();
	state.spans_predate |= tasks_have_run;

	// Without the registry, the child stays foreign like one that no fork handler ran in.
	bool usable = registry_relock_after_fork();

	if (usable) {
		atomic_store(&owner, getpid());
		registry_attach(NULL);
		registry_unlock();
	} else if (control_is_running()) {
		message("process %d is not recorded: it was forked while a name was being added",
			getpid());
	}
	if (recorder) {
		// ThreadSanitizer ends a forked child that starts a thread.
		state.start_due = control_is_running() && !__tsan_init;
		state.target.parent = recorder->id;
		state.spans_predate |= state.fork_frames == &recorder->flusher.frames &&
				       recorder->flusher.frames_cut;
		recorder_forget(recorder);
		rcu_publish(current, NULL);
	}
	state.start_due &= usable;
	if (state.start_due) {
		inherit_frames(state.fork_frames);
		gate_open(); // also if paused, so that the first probe starts the recording
	} else if (!usable || !backend_is_on()) {
		control_close();
	}
	atomic_store(settled, !state.start_due);
	end_fork();
}

static void initialize(void)
{
	_Atomic bool *page = pages_alloc(sizeof(*page));

	state.born = true;
	atomic_store(&owner, getpid());
	if (page) {
		madvise((void *)page, sizeof(*page), MADV_WIPEONFORK);
		atomic_store(&settled, page);
	}
	threads_init();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	configure_warn_of_slips();
	configure_warn_if_idle();
	state.start_due = configure_is_wanted() && !configure(NULL, &state.settings, &state.target);
}

static void settle(void)
{
	if (atomic_load(settled))
		return;
	bool forked = state.born;

	if (!forked)
		initialize();
	if (!state.start_due || start(forked))
		stop(ENDING_STOPPED);
	state.start_due = false;
	atomic_store(settled, true);
}

uint64_t lifecycle_settle(void)
{
	struct guard guard;

	if (likely(atomic_load(atomic_load(&settled))))
		return gate_load();
	if (control_enter(&guard)) {
		settle();
		control_exit(&guard);
		return gate_load();
	}
	// A child that no fork handler ran in may find any lock held, and records nothing.
	if (!self.inside && !self.vforking)
		gate_close();
	return 0;
}

int rec_start(const struct rec_options *options)
{
	struct guard guard;

	if (!control_enter(&guard))
		return -EPERM;
	settle();

	int err = rcu_read(current) || backend_is_on()
			  ? -EALREADY
			  : configure(options, &state.settings, &state.target);

	if (!err)
		err = configure_backend(options) ? start_backend(configure_backend(options))
						 : start(false);
	control_exit(&guard);
	return err;
}

int rec_set(const char *option, const char *value)
{
	char problem[PROBLEM_MAX];
	struct guard guard;
	int err = -ESRCH;

	if (!control_enter(&guard))
		return -EPERM;
	settle();
	registry_lock();
	if (control_is_running())
		err = control_change(option ? option : "", value ? value : "", problem) ? 0
											: -EINVAL;
	registry_unlock();
	if (err == -EINVAL)
		message("rec_set: %s", problem);
	control_exit(&guard);
	return err;
}

int rec_flush(void)
{
	int err = 0;

	if (is_foreign() || self.inside)
		return -EPERM;
	rcu_enter();

	struct recorder *recorder = rcu_read(current);

	if (recorder)
		err = flusher_flush(&recorder->flusher, UINT64_MAX);
	rcu_exit();
	return err;
}

int rec_snapshot(void)
{
	lifecycle_settle();

	struct recording *recording = recording_get();
	int saved_errno = errno;

	if (!recording || !recording->keeps)
		return -ESRCH;
	atomic_store(&recording->snapshot_wanted, true);
	rings_wake_flusher(&recording->rings, BELL_REQUEST);
	errno = saved_errno;
	return 0;
}

static int stop_as(enum ending_kind how)
{
	struct guard guard;

	if (!control_enter(&guard))
		return -EPERM;
	if (!state.born)
		settle();

	int err = stop(how);

	atomic_store(settled, true);
	control_exit(&guard);
	return err;
}

int rec_stop(void)
{
	return stop_as(ENDING_STOPPED);
}

// A probe in an earlier constructor starts the recording by itself.
__attribute__((constructor(101))) static void on_load(void)
{
	lifecycle_settle();
}

static void on_unload(void)
{
	// A vfork() child that calls exit() must leave its parent's key alone.
	if (stop_as(ENDING_EXITED) != -EPERM)
		threads_deinit();
}

// In a static link, this comes after the program's destructors, whose priorities start at 101.
__attribute__((section(".fini_array.00100"), used)) static void (*unload)(void) = on_unload;
