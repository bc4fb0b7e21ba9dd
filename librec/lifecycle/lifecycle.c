// When recordings start and stop: at load and exit, on request, and across fork().
//
// Locks are taken in the order control, registry. The current recorder is published by RCU, so that
// calls which only use it take neither.
#include "lifecycle/lifecycle.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "backend/backend.h"
#include "common/elf/loader.h"
#include "control/apply.h"
#include "control/cost.h"
#include "lifecycle/configure.h"
#include "lifecycle/life.h"
#include "patch/hook_site.h"
#include "patch/patch.h"
#include "recording/message.h"
#include "recording/rcu.h"
#include "recording/registry.h"
#include "thread/attach.h"
#include "thread/guard.h"
#include "thread/self.h"
#include "thread/spawn.h"

#define TRIGGERS_PATIENCE_NS 3000000000

struct life life;

// A fork wipes the page that this lies in.
struct unforked {
	// False until the first probe or the constructor, and again in any child.
	_Atomic bool settled;
	// `life` is this process's. It is not in one made by _Fork() or clone().
	_Atomic bool is_owner;
};

static struct unforked unborn = { .is_owner = true };
static struct unforked *_Atomic process = &unborn;
// The thread that is inside fork(), with the locks.
static struct self *_Atomic forking;

int life_create_recorder(void)
{
	struct recorder *recorder;
	int err = recorder_create(&recorder, &life.settings, &life.target, life.family);

	mapping_drop_family(life.family);
	life.family = NULL;
	if (err)
		return err;
	heritage_hand_out(&life.heritage);
	life.starter = recorder->pid;
	recorder->mapping.header->spans_predate = life.spans_predate;
	if (life.is_apart)
		ring_file_omit(recorder->mapping.header, OMITTED_NAMESPACES, 1);
	rcu_publish(life.current, recorder);
	return 0;
}

void life_open_recording(bool forked)
{
	struct recorder *recorder = life.current;

	if (!registry_attach(&recorder->mapping))
		message("there is no room for the names in %s, so they will be missing",
			recorder->ring_dir);
	// ORDER(recording_open:A), pairs with recording_get:A. Its fields come first.
	atomic_store(&recorder->flusher.recording->open, true);
	control_start(&life.settings, recorder->flusher.recording->rings.clock, forked);
}

static int start(bool forked)
{
	bool alone = __libc_single_threaded;
	int err = life_create_recorder();

	if (err)
		return err;
	configure_pass_on(&life.target, life.current->id, alone);
	registry_lock();
	life_open_recording(forked);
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
	life.starter = getpid();
	registry_lock();
	control_start(&life.settings, CLOCK_KIND_LOGICAL, false);
	registry_unlock();
	return 0;
}

int life_stop(enum ending_kind how)
{
	struct recorder *recorder = rcu_read(life.current);

	life.start_due = false;
	buffer_deinit(&life.heritage.list);
	life.is_attached = false;
	stop_count++;

	// A thread that a debugger or a fault has stopped inside the library must not hold up exit.
	bool idle = registry_lock_unless_stuck();

	control_close();
	if (idle && backend_is_on())
		control_stop(how == ENDING_STOPPED);
	life.spans_predate |= backend_is_on();
	backend_stop();
	if (idle)
		registry_unlock();
	if (!recorder)
		life.starter = 0;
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
	life.spans_predate |= flusher_left_spans_open(&recorder->flusher);
	rcu_publish(life.current, NULL);
	if (how == ENDING_STOPPED) {
		rcu_wait();
		recorder_destroy(recorder);
		life.starter = 0;
	}
	return err;
}

bool life_is_foreign(void)
{
	return !process->is_owner ||
	       (life.starter && life.starter != raw_syscall(SYS_getpid, 0, 0, 0, 0));
}

// If so, the library must make no system call: the program may have forbidden them.
static bool is_idle(void)
{
	return !life.starter && process->settled;
}

// Begins a call that starts, stops or forks. Return: false if it cannot be made here.
static bool control_enter(struct guard *guard, bool may_start)
{
	if (!guard_enter_for_long(guard, may_start || !is_idle()))
		return false;
	if (life_is_foreign()) {
		guard_exit(guard);
		return false;
	}
	mutex_lock(&life.control);
	return true;
}

static void control_exit(const struct guard *guard)
{
	mutex_unlock(&life.control);
	guard_exit(guard);
}

static void ask_for_heritage(void)
{
	const struct producer *own = flow_producer(self_own_flow());

	life.fork_heritage = NULL;
	life.fork_lacks_frames = false;
	if (!recording_get() || life.is_attached || !life.settings.children ||
	    !(producer_has_begun(own) || tasks_have_run))
		return;
	for (struct flow *flow = self.flow; flow && flow != &no_flow; flow = flow->outer)
		flow_hold_still(flow, fork_count);
	fork_count++;
	life.fork_heritage = flusher_get_heritage(&life.current->flusher, own);
	life.fork_lacks_frames = !life.fork_heritage || life.fork_heritage->is_cut ||
				 self.flow->still_since == UINT64_MAX;
}

static void before_fork(void)
{
	struct guard guard;

	if (!control_enter(&guard, false))
		return;
	const struct producer *producer = flow_producer(self.flow);

	forking = &self;
	life.fork_guard = guard;
	life.fork_interrupts_probe = producer && ring_has_late_writer(&producer->writer);
	ask_for_heritage();
	registry_lock_for_fork();
}

static void end_fork(void)
{
	struct guard guard = life.fork_guard;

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

// Nobody would ever detach from a child, so it gets its code back at once.
static void undo_attach(void)
{
	if (life.is_attached) {
		control_close();
		functions_stop();
	}
	if (life.undo_in_child)
		life.undo_in_child();
	life.undo_in_child = NULL;
}

static void stay_unrecorded(void)
{
	if (life.family)
		family_tell(life.family, (struct child_entry){ 0, (uint64_t)getpid(), ECANCELED });
	mapping_drop_family(life.family);
	life.family = NULL;
	life.is_attached = life.start_due = false;
	life.starter = 0;
}

static void after_fork_in_child(void)
{
	struct recorder *recorder = rcu_read(life.current);

	if (forking != &self)
		return;
	if (recorder && life.fork_interrupts_probe)
		mapping_blank_pools(&recorder->mapping);
	rcu_after_fork_in_child();
	recording_forget();
	threads_after_fork_in_child(life.starter);
	life.spans_predate |= tasks_have_run;

	// Without the registry, the child stays foreign like one that no fork handler ran in.
	bool usable = registry_relock_after_fork();

	if (usable) {
		life.starter = life.starter ? getpid() : 0;
		registry_attach(NULL);
		undo_attach();
		registry_unlock();
	} else if (control_is_running() && !life.is_attached && life.settings.children) {
		message("process %d is not recorded: it was forked while a name was being added",
			getpid());
	}
	if (recorder) {
		// ThreadSanitizer ends a forked child that starts a thread.
		life.start_due = control_is_running() && life.settings.children && !__tsan_init;
		life.target.parent = recorder->id;
		life.spans_predate |= life.fork_lacks_frames;
		if (life.fork_heritage) {
			life.heritage = *life.fork_heritage;
			*life.fork_heritage = (struct heritage){ 0 };
		}
		life.is_left_out = !life.settings.children;
		life.family = life.is_left_out ? NULL : mapping_keep_family();
		if (life.family && control_is_running() && !(usable && life.start_due))
			family_tell(life.family,
				    (struct child_entry){ 0, (uint64_t)getpid(),
							  usable ? ENOTSUP : EDEADLK });
		if (life.is_attached)
			stay_unrecorded();
		recorder_forget(recorder);
		rcu_publish(life.current, NULL);
	}
	life.start_due &= usable;
	if (life.start_due) {
		gate_open(); // also if paused, so that the first probe starts the recording
	} else if (!usable || !backend_is_on()) {
		control_close();
	}
	process->is_owner = usable;
	process->settled = !life.start_due;
	end_fork();
}

static void own_process(void)
{
	struct unforked *page = process == &unborn ? pages_alloc(sizeof(*page)) : NULL;

	if (!page)
		return;
	madvise(page, sizeof(*page), MADV_WIPEONFORK);
	page->is_owner = true;
	if (!atomic_compare_exchange_strong(&process, &(struct unforked *){ &unborn }, page))
		pages_free(page, sizeof(*page));
}

static void initialize(void)
{
	own_process();
	life.born = true;
	life.is_apart = !loader_is_beside_program();
	threads_init();
	spawn_init();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	patch_allow(configure_allows_patching());
	configure_warn_of_slips();
	configure_warn_if_idle();
	life.start_due = configure_is_wanted() && !configure_is_left_out() &&
			 !configure(NULL, &life.settings, &life.target);
}

void life_settle(void)
{
	if (process->settled)
		return;
	bool forked = life.born;

	if (!forked)
		initialize();
	if (!life.start_due || start(forked))
		life_stop(ENDING_STOPPED);
	life.start_due = false;
	process->settled = true;
}

uint64_t lifecycle_settle(void)
{
	struct guard guard;

	if (likely(process->settled))
		return gate_load();
	// Before libc is set up there is no environment to go by.
	if (!environ && !life.born)
		return 0;
	if (control_enter(&guard, false)) {
		life_settle();
		control_exit(&guard);
		return gate_load();
	}
	if (self.inside || self.vforking || !gate_load())
		return 0;
	// A child that no fork handler ran in may find any lock held, and records nothing. It still
	// has its parent's ring file header.
	gate_close();
	if (!process->is_owner && life.current && life.settings.children)
		family_tell(ring_file_family(life.current->mapping.header),
			    (struct child_entry){ 0, (uint64_t)raw_syscall(SYS_getpid, 0, 0, 0, 0),
						  ENOTSUP });
	return 0;
}

int rec_start(const struct rec_options *options)
{
	struct guard guard;

	if (!control_enter(&guard, true))
		return -EPERM;
	life_settle();

	int err = rcu_read(life.current) || backend_is_on()
			  ? -EALREADY
			  : configure(options, &life.settings, &life.target);

	if (!err)
		err = configure_backend(options) ? start_backend(configure_backend(options))
						 : start(false);
	control_exit(&guard);
	return err;
}

// The flusher judges spans by the triggers that it last took over, so it must catch up on both
// sides of a change.
static void await_triggers(const char *option)
{
	struct recorder *recorder = rcu_read(life.current);

	if (option && !strcmp(option, "trigger") && recorder && control_is_running())
		flusher_flush(&recorder->flusher, TRIGGERS_PATIENCE_NS);
}

int rec_set(const char *option, const char *value)
{
	char problem[PROBLEM_MAX];
	struct guard guard;
	int err = -ESRCH;

	if (!control_enter(&guard, false))
		return -EPERM;
	life_settle();
	await_triggers(option);
	registry_lock();
	if (control_is_running())
		err = control_change(option ? option : "", value ? value : "", problem) ? 0
											: -EINVAL;
	registry_unlock();
	await_triggers(option);
	if (err == -EINVAL)
		message("rec_set: %s", problem);
	control_exit(&guard);
	return err;
}

static bool follows_agent;

static int stop_as(enum ending_kind how)
{
	struct guard guard;

	if (!control_enter(&guard, false))
		return -EPERM;
	if (!life.born && !(follows_agent && how == ENDING_EXITED))
		life_settle();

	int err = life_stop(how);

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

	// Before the lock is taken: another thread may fork now, and no handler is there yet.
	if (process == &unborn && guard_enter(&guard)) {
		own_process();
		guard_exit(&guard);
	}
	if (!follows_agent && control_enter(&guard, false)) {
		life_settle();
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

// The handlers of exit() run newest first, and the one that runs all destructors comes later.
void lifecycle_follow_agent(void)
{
	follows_agent = !__cxa_atexit(at_end, NULL, NULL);
}

static void on_unload(void)
{
	if (!follows_agent)
		at_end(NULL);
}

// In a static link, this comes after the program's destructors, whose priorities start at 101.
__attribute__((section(".fini_array.00100"), used)) static void (*unload)(void) = on_unload;
