// When recordings start and stop: at load and exit, on request, and across fork().
//
// Locks are taken in the order control, registry. The current recorder is published by RCU, so that
// calls which only use it take neither.
#include "lifecycle/lifecycle.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "backend/backend.h"
#include "code/patch.h"
#include "common/elf/loader.h"
#include "control/apply.h"
#include "control/cost.h"
#include "lifecycle/configure.h"
#include "lifecycle/recorder.h"
#include "recording/message.h"
#include "recording/rcu.h"
#include "recording/registry.h"
#include "thread/attach.h"
#include "thread/guard.h"
#include "thread/self.h"
#include "thread/spawn.h"

static struct recorder *current;
static struct mutex control;

// Under `control`.
static struct {
	bool born;
	bool is_apart;  // this copy of the library is in a namespace of dlmopen()
	bool start_due; // a forked child starts at its first probe: most only call exec
	struct settings settings;
	struct output_path target;
	struct family *family; // of the nearest ancestor that records, until this child has started
	struct guard fork_guard;
	struct heritage *fork_heritage; // the flusher's, or NULL
	struct heritage heritage;       // this child's, until it has started
	bool fork_lacks_frames;
	bool fork_interrupts_probe; // which will store in the child too
	bool spans_predate;         // the next recording may meet exits of earlier spans
} state;

// A fork wipes the page that this lies in.
struct unforked {
	// False until the first probe or the constructor, and again in any child.
	_Atomic bool settled;
	// The state above is this process's. It is not in one made by _Fork() or clone().
	_Atomic bool is_owner;
};

static struct unforked unborn = { .is_owner = true };
static struct unforked *_Atomic process = &unborn;
// The one that has started a recording or a back end, or 0. It also tells a child of vfork().
static _Atomic pid_t starter;
// The thread that is inside fork(), with the locks.
static struct self *_Atomic forking;

static int start(bool forked)
{
	bool alone = __libc_single_threaded;
	struct recorder *recorder;
	int err = recorder_create(&recorder, &state.settings, &state.target, state.family);

	mapping_drop_family(state.family);
	state.family = NULL;
	if (err)
		return err;
	heritage_hand_out(&state.heritage);
	starter = recorder->pid;
	configure_pass_on(&state.target, recorder->id, alone);
	recorder->mapping.header->spans_predate = state.spans_predate;
	if (state.is_apart)
		ring_file_omit(recorder->mapping.header, OMITTED_NAMESPACES, 1);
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
	starter = getpid();
	registry_lock();
	control_start(&state.settings, CLOCK_KIND_LOGICAL, false);
	registry_unlock();
	return 0;
}

static int stop(enum ending_kind how)
{
	struct recorder *recorder = rcu_read(current);

	state.start_due = false;
	buffer_deinit(&state.heritage.list);
	stop_count++;

	// A thread that a debugger or a fault has stopped inside the library must not hold up exit.
	bool idle = registry_lock_unless_stuck();

	control_close();
	if (idle && backend_is_on())
		control_stop(how == ENDING_STOPPED);
	state.spans_predate |= backend_is_on();
	backend_stop();
	if (idle)
		registry_unlock();
	if (!recorder)
		starter = 0;
	if (!recorder || recorder->finished)
		return recorder ? -ETIMEDOUT : 0;
	idle &= recording_close(recorder->flusher.recording);
	if ((idle = idle && registry_lock_unless_stuck())) {
		cost_update(&recorder->flusher.recording->rings);
		control_stop(how == ENDING_STOPPED);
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
		starter = 0;
	}
	return err;
}

static bool is_foreign(void)
{
	return !process->is_owner || (starter && starter != raw_syscall(SYS_getpid, 0, 0, 0, 0));
}

// If so, the library must make no system call: the program may have forbidden them.
static bool is_idle(void)
{
	return !starter && process->settled;
}

// Begins a call that starts, stops or forks. Return: false if it cannot be made here.
static bool control_enter(struct guard *guard, bool may_start)
{
	if (!guard_enter_if_active(guard, may_start || !is_idle()))
		return false;
	if (is_foreign()) {
		guard_exit(guard);
		return false;
	}
	mutex_lock(&control);
	return true;
}

static void control_exit(const struct guard *guard)
{
	mutex_unlock(&control);
	guard_exit(guard);
}

static void ask_for_heritage(void)
{
	const struct producer *own = flow_producer(self_own_flow());

	state.fork_heritage = NULL;
	state.fork_lacks_frames = false;
	if (!recording_get() || !(producer_has_begun(own) || tasks_have_run))
		return;
	for (struct flow *flow = self.flow; flow && flow != &no_flow; flow = flow->outer)
		flow_hold_still(flow, fork_count);
	fork_count++;
	state.fork_heritage = flusher_get_heritage(&current->flusher, own);
	state.fork_lacks_frames = !state.fork_heritage || state.fork_heritage->is_cut ||
				  self.flow->still_since == UINT64_MAX;
}

static void before_fork(void)
{
	struct guard guard;

	if (!control_enter(&guard, false))
		return;
	const struct producer *producer = flow_producer(self.flow);

	forking = &self;
	state.fork_guard = guard;
	state.fork_interrupts_probe = producer && ring_has_late_writer(&producer->writer);
	ask_for_heritage();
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

static void after_fork_in_child(void)
{
	struct recorder *recorder = rcu_read(current);

	if (forking != &self)
		return;
	if (recorder && state.fork_interrupts_probe)
		mapping_blank_pools(&recorder->mapping);
	rcu_after_fork_in_child();
	recording_forget();
	threads_after_fork_in_child(starter);
	state.spans_predate |= tasks_have_run;

	// Without the registry, the child stays foreign like one that no fork handler ran in.
	bool usable = registry_relock_after_fork();

	if (usable) {
		starter = starter ? getpid() : 0;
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
		state.spans_predate |= state.fork_lacks_frames;
		if (state.fork_heritage) {
			state.heritage = *state.fork_heritage;
			*state.fork_heritage = (struct heritage){ 0 };
		}
		state.family = mapping_keep_family();
		if (state.family && control_is_running() && !(usable && state.start_due))
			family_tell(state.family,
				    (struct child_entry){ 0, (uint64_t)getpid(),
							  usable ? ENOTSUP : EDEADLK });
		recorder_forget(recorder);
		rcu_publish(current, NULL);
	}
	state.start_due &= usable;
	if (state.start_due) {
		gate_open(); // also if paused, so that the first probe starts the recording
	} else if (!usable || !backend_is_on()) {
		control_close();
	}
	process->is_owner = usable;
	process->settled = !state.start_due;
	end_fork();
}

static void initialize(void)
{
	struct unforked *page = pages_alloc(sizeof(*page));

	state.born = true;
	state.is_apart = !loader_is_beside_program();
	if (page) {
		madvise(page, sizeof(*page), MADV_WIPEONFORK);
		page->is_owner = true;
		process = page;
	}
	threads_init();
	spawn_init();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	patch_allow(configure_allows_patching());
	configure_warn_of_slips();
	configure_warn_if_idle();
	state.start_due = configure_is_wanted() && !configure(NULL, &state.settings, &state.target);
}

static void settle(void)
{
	if (process->settled)
		return;
	bool forked = state.born;

	if (!forked)
		initialize();
	if (!state.start_due || start(forked))
		stop(ENDING_STOPPED);
	state.start_due = false;
	process->settled = true;
}

uint64_t lifecycle_settle(void)
{
	struct guard guard;

	if (likely(process->settled))
		return gate_load();
	// Before libc is set up there is no environment to go by.
	if (!environ && !state.born)
		return 0;
	if (control_enter(&guard, false)) {
		settle();
		control_exit(&guard);
		return gate_load();
	}
	if (self.inside || self.vforking || !gate_load())
		return 0;
	// A child that no fork handler ran in may find any lock held, and records nothing. It still
	// has its parent's ring file header.
	gate_close();
	if (!process->is_owner && current)
		family_tell(ring_file_family(current->mapping.header),
			    (struct child_entry){ 0, (uint64_t)raw_syscall(SYS_getpid, 0, 0, 0, 0),
						  ENOTSUP });
	return 0;
}

int rec_start(const struct rec_options *options)
{
	struct guard guard;

	if (!control_enter(&guard, true))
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

	if (!control_enter(&guard, false))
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

	if (self.inside || is_foreign())
		return -EPERM;
	if (!starter)
		return 0;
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

	if (!recording || !recording->keeps)
		return -ESRCH;
	atomic_store(&recording->snapshot_wanted, true);
	rings_wake_flusher(&recording->rings, BELL_REQUEST);
	return 0;
}

static int stop_as(enum ending_kind how)
{
	struct guard guard;

	if (!control_enter(&guard, false))
		return -EPERM;
	if (!state.born)
		settle();

	int err = stop(how);

	process->settled = true;
	control_exit(&guard);
	return err;
}

int rec_stop(void)
{
	return stop_as(ENDING_STOPPED);
}

// A hand-written probe in an earlier constructor starts the recording by itself.
static void on_load(void)
{
	struct guard guard;

	if (control_enter(&guard, false)) {
		settle();
		control_exit(&guard);
	}
}

// In a static link, this comes before the program's constructors.
__attribute__((section(".init_array.00000"), used)) static void (*load)(void) = on_load;

static void at_end(void *unused)
{
	(void)unused;
	// A vfork() child that calls exit() must leave its parent's key alone.
	if (stop_as(ENDING_EXITED) != -EPERM)
		threads_deinit();
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): of the C++ ABI
int __cxa_atexit(void (*function)(void *), void *argument, void *module);

static bool stops_last;

// The handlers of exit() run newest first, and the one that runs all destructors comes later.
void lifecycle_stop_last(void)
{
	stops_last = !__cxa_atexit(at_end, NULL, NULL);
}

static void on_unload(void)
{
	if (!stops_last)
		at_end(NULL);
}

// In a static link, this comes after the program's destructors, whose priorities start at 101.
__attribute__((section(".fini_array.00100"), used)) static void (*unload)(void) = on_unload;
