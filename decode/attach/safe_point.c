#include "attach/safe_point.h"

#include <linux/futex.h>
#include <linux/rseq.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "render/message.h"

#define PATIENCE_SECONDS 5
#define PAUSE_US 500
#define STACK_NEEDED (48u << 10)

struct search {
	const struct process *process;
	struct modules *modules;
	struct tracee *tracee;
	GArray *areas;
};

// A fiber's stack, or a signal's, has no bounds that can be seen from here. A thread's own has the
// thread's TLS at its top.
static bool has_stack_to_spare(const struct search *search)
{
	const struct user_regs_struct *registers = &search->tracee->registers;
	const struct area *area = areas_find(search->areas, registers->rsp);

	if (!area || !strcmp(area->path, "[stack]"))
		return area;
	return search->tracee->tid != search->process->pid && registers->fs_base > registers->rsp &&
	       registers->fs_base < area->end && registers->rsp - area->start >= STACK_NEEDED;
}

// The kernel would forget that the sequence has been interrupted.
static bool is_in_restartable_sequence(const struct search *search)
{
	struct __ptrace_rseq_configuration registered = { 0 };
	struct rseq_cs sequence;
	uint64_t address;

	tracee_ask(search->tracee, PTRACE_GET_RSEQ_CONFIGURATION, sizeof(registered),
		   (uintptr_t)&registered);
	return process_read(search->process,
			    registered.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
			    sizeof(address)) &&
	       process_read(search->process, address, &sequence, sizeof(sequence)) &&
	       search->tracee->registers.rip - sequence.start_ip < sequence.post_commit_offset;
}

// The C library's own locks wait by FUTEX_WAIT. @entry is the function of it that the program has
// called.
static bool sleeps_safely_in_libc(const struct tracee *tracee, const char *entry)
{
	bool waits_for_lock = tracee->registers.orig_rax == SYS_futex &&
			      ((int)tracee->registers.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT;

	return tracee_was_asleep(tracee) &&
	       (!waits_for_lock || !strcmp(entry, "syscall") || strstr(entry, "pthread_mutex_"));
}

// A sanitizer's runtime is an allocator that also wraps system calls. A program with an allocator
// of its own is known to be outside that only while it sleeps.
static bool may_be_allocating(const struct loaded *module, const struct tracee *tracee)
{
	uint64_t call = tracee->registers.orig_rax;

	return module->allocates &&
	       (!tracee_was_asleep(tracee) ||
		(!module->is_program && (call == SYS_futex || call == SYS_clock_nanosleep ||
					 call == SYS_restart_syscall)));
}

// The C library may be at the bottom of the stack, where it has started the thread, and at the top
// if it sleeps. Anywhere else it has called the program back, perhaps under a lock.
static bool has_safe_stack(const struct search *search)
{
	g_autoptr(GArray) frames = modules_unwind(search->modules, search->tracee);
	const char *entry = NULL;
	bool left_top = false, reached_bottom = false;

	for (unsigned i = 0; i < frames->len; i++) {
		const struct stack_frame *frame = &g_array_index(frames, struct stack_frame, i);
		uint64_t address = frame->pc - !frame->is_exact;
		const struct loaded *module = modules_at(search->modules, address);
		// Below the C library, the main thread has the program's _start.
		bool is_start = reached_bottom && i + 1 == frames->len;

		if ((i && frame->is_exact) || loaded_is(module, LOADER_NAME) ||
		    loaded_is(module, LIBREC_NAME))
			return false;
		if (!loaded_is(module, LIBC_NAME)) {
			if (!is_start && (reached_bottom ||
					  (module && may_be_allocating(module, search->tracee))))
				return false;
			left_top = true;
		} else if (left_top) {
			reached_bottom = true;
		} else {
			entry = loaded_name_at(module, address);
		}
	}
	return left_top && (!entry || sleeps_safely_in_libc(search->tracee, entry));
}

static bool try_thread(const struct search *search, pid_t tid)
{
	if (!tracee_seize(search->tracee, tid))
		return false;

	enum stop stop = tracee_await(search->tracee);

	if (stop == STOP_ASKED && has_stack_to_spare(search) &&
	    !is_in_restartable_sequence(search) && has_safe_stack(search))
		return true;
	tracee_resume(search->tracee, PTRACE_DETACH);
	return false;
}

// One that sleeps is tried first. It is least likely to hold a lock of the program's, or to be
// missed. Likewise, the main thread is tried last.
static bool try_threads(struct search *search)
{
	g_autoptr(GArray) threads = process_threads(search->process);
	g_autoptr(GArray) areas = process_areas(search->process);

	search->areas = areas;
	for (const char *state = "SR"; *state; state++) {
		for (unsigned i = threads->len; i--;) {
			pid_t tid = g_array_index(threads, pid_t, i);

			if (proc_state(tid) == *state && try_thread(search, tid))
				return true;
		}
	}
	return false;
}

void safe_point_find(const struct process *process, struct modules *modules, struct tracee *tracee)
{
	gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;
	struct search search = { process, modules, tracee };

	for (unsigned round = 1; !try_threads(&search); round++) {
		if (process_await_end(process, 0))
			fail("process %d has ended", process->pid);
		if (g_get_monotonic_time() > deadline)
			fail("for %d seconds no thread of process %d was at a point where it can "
			     "safely load a library: each was in the C library, the loader, the "
			     "allocator or a signal handler, or on a small stack. Try again, or "
			     "start it with `rectrace record`",
			     PATIENCE_SECONDS, process->pid);
		g_usleep((gulong)PAUSE_US * MIN(round, 10));
	}
}
