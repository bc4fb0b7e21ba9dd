// The way back is a *chain* of return addresses and two frames for rt_sigreturn, made of code that
// the C library has anyway. The first frame puts errno back, and the second all registers, the
// vector state and the signal mask.
//
// rt_sigreturn makes the kernel forget how much of a sleep was left. So before that the chain
// raises a *marker*, a signal that does nothing. As long as rectrace lives it stops the thread, and
// rectrace puts all that back by ptrace.
#include "attach/inject.h"

#include <cpuid.h>
#include <elf.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "attach/safe_point.h"
#include "render/message.h"

#define RED_ZONE 128
#define DIRECTION_FLAG 0x400

// The layout of XSAVE.
#define VECTORS_MAX 16384
#define VECTORS_ALIGN 64
#define VECTORS_NOTE 464 // in a frame a struct _fpx_sw_bytes, and from ptrace the features
#define VECTORS_IN_USE 512
#define VECTORS_LEAST 576
#define FEATURE_TILES 18 // a frame has room for these only if the thread has used them

// A frame's `flags`: it has the extended vector state, and the stack segment.
#define FRAME_FLAGS 7
// As its `ss_flags`. The kernel finds them invalid, and leaves the signal stack as it is.
#define KEEP_SIGNAL_STACK 3

#define CODE(bytes) ((struct text){ bytes, sizeof(bytes) - 1 })
#define CODE_SIGRETURN CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") // mov $15, %rax; syscall
#define CODE_KEEP_RESULT CODE("\x48\x89\x03\x5b\xc3")         // mov %rax, (%rbx); pop %rbx; ret
#define CODE_POP_ARGUMENT CODE("\x5f\xc3")                    // pop %rdi; ret
#define CODE_RETURN CODE("\xc3")
#define OP_LOAD_EAX 0xb8

#define SIGNAL(number) (1ull << ((number)-1))
// A handler might never return to the call, so only faults get through.
#define BLOCKED \
	(~(SIGNAL(SIGSEGV) | SIGNAL(SIGBUS) | SIGNAL(SIGILL) | SIGNAL(SIGFPE) | SIGNAL(SIGSYS)))

// The kernel's struct ucontext.
struct signal_frame {
	uint64_t flags, link;
	stack_t stack;
	struct sigcontext registers;
	uint64_t mask;
};

// A called function finds the stack pointer at its start.
struct chain {
	uint64_t keep_result[3], pop_argument, marker, raise, first_sigreturn;
	struct signal_frame mend_errno;
	uint64_t padding, second_sigreturn;
	struct signal_frame go_on;
	uint64_t result;
	uint16_t swapped_errno[2];
	uint64_t more_padding;
};

_Static_assert(sizeof(struct chain) % 16 == 0 &&
		       offsetof(struct chain, first_sigreturn) % 16 == 0 &&
		       offsetof(struct chain, second_sigreturn) % 16 == 0,
	       "each function finds its stack aligned");

// In the C library.
struct landmarks {
	uint64_t sigreturn, keep_result, pop_argument, plain_return, raise;
	uint64_t swab; // copies memory, and unlike memcpy() has one address on every processor
	uint64_t errno_offset; // from the thread pointer
};

struct injection {
	const struct process *process;
	struct landmarks libc;
	struct tracee tracee;
	gint64 since;
	int marker;
	uint64_t saved_vectors, data, chain; // addresses on its stack, from the top

	// As the thread was:
	struct user_regs_struct registers;
	uint64_t mask;
	int error;
	struct iovec vectors;
	char vector_bytes[VECTORS_MAX];
};

#define IN_CHAIN(injection, member) ((injection)->chain + offsetof(struct chain, member))

static void require(const struct injection *injection, bool done)
{
	if (!done)
		fail("process %d has ended, or become another program, while the library was "
		     "loaded",
		     injection->process->pid);
}

static uint64_t find_code(const struct loaded *libc, const char *code, struct text wanted)
{
	const char *found = memmem(code, libc->code_size, wanted.data, wanted.size);

	return found ? libc->code + (uint64_t)(found - code) : 0;
}

// __errno_location() loads or adds it from the GOT, by one of its first instructions.
static uint64_t find_errno_offset(const struct process *process, const struct loaded *libc)
{
	uint64_t function = loaded_function(libc, "__errno_location"), offset = 0;
	uint8_t code[32];
	int32_t distance;

	if (!process_read(process, function, code, sizeof(code)))
		return 0;
	for (const uint8_t *at = code; !offset && at + 7 <= code + sizeof(code); at++) {
		memcpy(&distance, at + 3, sizeof(distance));
		if (at[0] == 0x48 && (at[1] == 0x8b || at[1] == 0x03) && at[2] == 0x05)
			process_read(process, function + (uint64_t)(at + 7 - code + distance),
				     &offset, sizeof(offset));
	}
	return (int64_t)offset < 0 ? offset : 0;
}

static struct landmarks find_landmarks(const struct process *process, const struct loaded *libc)
{
	g_autofree char *code = libc ? g_malloc(libc->code_size) : NULL;
	struct landmarks found = { 0 };

	if (code && process_read(process, libc->code, code, libc->code_size))
		found = (struct landmarks){ find_code(libc, code, CODE_SIGRETURN),
					    find_code(libc, code, CODE_KEEP_RESULT),
					    find_code(libc, code, CODE_POP_ARGUMENT),
					    find_code(libc, code, CODE_RETURN),
					    loaded_function(libc, "raise"),
					    loaded_function(libc, "swab"),
					    find_errno_offset(process, libc) };
	if (!found.sigreturn || !found.pop_argument || !found.raise || !found.swab ||
	    !found.errno_offset)
		fail("the C library of process %d is not one that rectrace knows its way in; "
		     "start the program with `rectrace record`",
		     process->pid);
	return found;
}

// The size of the vector state in a signal's frame, given the @features that it has.
static uint32_t frame_vectors_size(uint64_t features)
{
	uint32_t total = VECTORS_LEAST, size, offset, unused;

	for (unsigned feature = 2; feature < 64; feature++) {
		if (!(features >> feature & 1))
			continue;
		__cpuid_count(0xd, feature, size, offset, unused, unused);
		total = MAX(total, offset + size);
	}
	return total;
}

// Return: their address, which is below @top.
static uint64_t put_vectors(const struct injection *injection, uint64_t top)
{
	static const uint32_t end_mark = FP_XSTATE_MAGIC2;
	const char *saved = injection->vector_bytes;
	size_t size = injection->vectors.iov_len;
	uint64_t features = load_u64(saved + VECTORS_NOTE) &
			    (load_u64(saved + VECTORS_IN_USE) | ~(1ull << FEATURE_TILES));
	uint32_t used = MIN(frame_vectors_size(features), (uint32_t)size);
	struct _fpx_sw_bytes note = { FP_XSTATE_MAGIC1, used + sizeof(end_mark), features, used };
	uint64_t address = (top - size - sizeof(end_mark)) / VECTORS_ALIGN * VECTORS_ALIGN;
	g_autofree char *bytes = g_malloc(size + sizeof(end_mark));

	memcpy(bytes, saved, size);
	memcpy(bytes + VECTORS_NOTE, &note, sizeof(note));
	// Some kernels look for the mark where the note says, and some after all that they save.
	memcpy(bytes + used, &end_mark, sizeof(end_mark));
	memcpy(bytes + size, &end_mark, sizeof(end_mark));
	require(injection,
		process_write(injection->process, address, bytes, size + sizeof(end_mark)));
	return address;
}

// After an earlier stop, a sleep goes on as restart_syscall. The code mostly tells what it was.
static uint64_t interrupted_call(const struct injection *injection)
{
	const struct user_regs_struct *registers = &injection->registers;
	uint8_t load[5];
	uint32_t number;

	if (registers->orig_rax != SYS_restart_syscall ||
	    !process_read(injection->process, registers->rip - SYSCALL_SIZE - sizeof(load), load,
			  sizeof(load)) ||
	    load[0] != OP_LOAD_EAX)
		return registers->orig_rax;
	memcpy(&number, load + 1, sizeof(number));
	return number;
}

static struct signal_frame frame_of(const struct user_regs_struct *r, uint64_t mask)
{
	return (struct signal_frame){
		.flags = FRAME_FLAGS,
		.stack = { .ss_flags = KEEP_SIGNAL_STACK },
		// The last of its four segment registers is the stack's.
		.registers = { r->r8,           r->r9,  r->r10, r->r11,         r->r12, r->r13,
			       r->r14,          r->r15, r->rdi, r->rsi,         r->rbp, r->rbx,
			       r->rdx,          r->rax, r->rcx, r->rsp,         r->rip, r->eflags,
			       (uint16_t)r->cs, 0,      0,      (uint16_t)r->ss },
		.mask = mask,
	};
}

static struct user_regs_struct registers_for_call(const struct injection *injection,
						  uint64_t function, uint64_t sp)
{
	struct user_regs_struct registers = injection->registers;

	registers.rip = function;
	registers.rsp = sp;
	registers.orig_rax = UINT64_MAX;
	registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
	return registers;
}

static uint64_t errno_address(const struct injection *injection)
{
	return injection->registers.fs_base + injection->libc.errno_offset;
}

// Each call has a chain of its own, above the last one and the stack that the thread is still
// using.
static void put_next_chain(struct injection *injection)
{
	const struct landmarks *libc = &injection->libc;

	injection->chain += sizeof(struct chain);
	require(injection, injection->chain + sizeof(struct chain) <= injection->data);

	struct user_regs_struct mending =
		registers_for_call(injection, libc->swab, IN_CHAIN(injection, second_sigreturn));

	mending.rdi = IN_CHAIN(injection, swapped_errno);
	mending.rsi = errno_address(injection);
	mending.rdx = sizeof(injection->error);

	struct chain chain = {
		.keep_result = { libc->keep_result ? libc->keep_result : libc->plain_return,
				 libc->plain_return, libc->plain_return },
		.pop_argument = libc->pop_argument,
		.marker = (uint64_t)injection->marker,
		.raise = libc->raise,
		.first_sigreturn = libc->sigreturn,
		.mend_errno = frame_of(&mending, BLOCKED),
		.second_sigreturn = libc->sigreturn,
		.go_on = frame_of(&injection->registers, injection->mask),
		.swapped_errno = { GUINT16_SWAP_LE_BE((uint16_t)injection->error),
				   GUINT16_SWAP_LE_BE((uint16_t)(injection->error >> 16)) },
	};

	chain.go_on.registers.__fpstate_word = injection->saved_vectors;
	if (tracee_was_asleep(&(struct tracee){ .registers = injection->registers })) {
		chain.go_on.registers.rip -= SYSCALL_SIZE;
		chain.go_on.registers.rax = interrupted_call(injection);
	}
	require(injection,
		process_write(injection->process, injection->chain, &chain, sizeof(chain)));
}

// Both are ignored by default. Should the program handle both, one too many does no harm.
static int choose_marker(pid_t pid)
{
	g_autofree char *caught = proc_status(pid, "SigCgt"), *pending = proc_status(pid, "ShdPnd");

	return (strtoull(caught, NULL, 16) | strtoull(pending, NULL, 16)) & SIGNAL(SIGURG)
		       ? SIGWINCH
		       : SIGURG;
}

struct injection *injection_begin(const struct process *process, struct modules *modules)
{
	struct injection *injection = g_new0(struct injection, 1);
	struct tracee *tracee = &injection->tracee;

	injection->process = process;
	injection->libc = find_landmarks(process, modules_named(modules, LIBC_NAME));
	injection->marker = choose_marker(process->pid);
	safe_point_find(process, modules, tracee);
	injection->since = g_get_monotonic_time();
	injection->registers = tracee->registers;
	injection->vectors = (struct iovec){ injection->vector_bytes, VECTORS_MAX };
	require(injection, tracee_ask(tracee, PTRACE_GETREGSET, NT_X86_XSTATE,
				      (uintptr_t)&injection->vectors) &&
				   tracee_ask(tracee, PTRACE_GETSIGMASK, sizeof(injection->mask),
					      (uintptr_t)&injection->mask) &&
				   process_read(process, errno_address(injection),
						&injection->error, sizeof(injection->error)));
	injection->saved_vectors = put_vectors(injection, injection->registers.rsp - RED_ZONE);
	injection->data = injection->saved_vectors - PATH_MAX;
	injection->chain = injection->data - (INJECTION_CALLS_MAX + 1) * sizeof(struct chain) -
			   sizeof(uint64_t);
	return injection;
}

static bool set_mask(const struct injection *injection, uint64_t mask)
{
	return tracee_ask(&injection->tracee, PTRACE_SETSIGMASK, sizeof(mask), (uintptr_t)&mask);
}

int64_t injection_end(struct injection *injection)
{
	struct tracee *tracee = &injection->tracee;
	int64_t took = g_get_monotonic_time() - injection->since;

	// The registers come last. Until then the chain would do all this again.
	tracee->registers = injection->registers;
	require(injection, process_write(injection->process, errno_address(injection),
					 &injection->error, sizeof(injection->error)) &&
				   tracee_ask(tracee, PTRACE_SETREGSET, NT_X86_XSTATE,
					      (uintptr_t)&injection->vectors) &&
				   set_mask(injection, injection->mask) &&
				   tracee_put_registers(tracee));
	tracee_resume(tracee, PTRACE_DETACH);
	g_free(injection);
	return took;
}

uint64_t injection_put(struct injection *injection, const void *data, size_t size)
{
	require(injection,
		process_write(injection->process, injection->data, data, MIN(size, PATH_MAX)));
	return injection->data;
}

static bool is_at_marker(const struct injection *injection)
{
	return injection->tracee.signal == injection->marker &&
	       injection->tracee.registers.orig_rax == SYS_tgkill;
}

uint64_t injection_call(struct injection *injection, uint64_t function, uint64_t first,
			uint64_t second)
{
	struct tracee *tracee = &injection->tracee;
	uint64_t result;

	put_next_chain(injection);
	tracee->registers = registers_for_call(injection, function, injection->chain);
	tracee->registers.rdi = first;
	tracee->registers.rsi = second;
	tracee->registers.rbx = IN_CHAIN(injection, result);
	require(injection, tracee_put_registers(tracee) &&
				   set_mask(injection, BLOCKED & ~SIGNAL(injection->marker)));
	do {
		tracee_resume(tracee, PTRACE_CONT);

		enum stop stop = tracee_await(tracee);

		require(injection, stop != STOP_GONE);
		if (stop == STOP_JOB)
			fail("process %d was stopped by job control meanwhile; continue it, and "
			     "try again",
			     injection->process->pid);
	} while (!is_at_marker(injection));
	tracee->signal = 0;
	require(injection, process_read(injection->process, IN_CHAIN(injection, result), &result,
					sizeof(result)));
	return result;
}
