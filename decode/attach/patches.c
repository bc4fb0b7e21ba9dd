#include "attach/patches.h"

#include <signal.h>
#include <stdlib.h>

#include "base/each.h"
#include "common/plan/plan.h"
#include "render/message.h"

#define LIST_MAX (1u << 26)
#define RUN_MAX (256u << 10)
// A fiber's stack may lie in a heap of any size.
#define STACK_SEARCHED_MAX (8u << 20)
#define OTHER_STACK_SEARCHED_MAX (256u << 10)
#define STACKS_MAX 8
#define FRAME_FLAGS_ALL 7
#define USER_CODE_SEGMENT 0x33
#define SYSCALL_CODE 0x050f

struct patches {
	const struct process *process;
	GArray *list;  // of struct attach_patch, by address
	GArray *moves; // of struct attach_move, by `from`
};

// Both kinds of element begin with an address.
static int by_address(const void *a, const void *b)
{
	uint64_t first = load_u64(a), second = load_u64(b);

	return (first > second) - (first < second);
}

static void require(const struct process *process, bool done)
{
	if (!done)
		fail("cannot reach the code of process %d: it has ended or become another "
		     "program, or the kernel forbids writing through /proc/PID/mem",
		     process->pid);
}

static GArray *fetch(const struct process *process, uint64_t address, uint64_t count, unsigned size)
{
	GArray *list = g_array_new(false, false, size);

	g_array_set_size(list, (unsigned)MIN(count, LIST_MAX));
	require(process,
		!count || process_read(process, address, list->data, (size_t)list->len * size));
	g_array_sort(list, by_address);
	return list;
}

struct patches *patches_fetch(const struct process *process, const struct attach_ready *ready)
{
	struct patches *patches = g_new(struct patches, 1);

	patches->process = process;
	patches->list =
		fetch(process, ready->patches, ready->patch_count, sizeof(struct attach_patch));
	patches->moves =
		fetch(process, ready->moves, ready->move_count, sizeof(struct attach_move));
	// A hop would be no good without the patch that it leads to.
	EACH_ELEMENT (const struct attach_patch, patch, patches->list)
		if (patch->size < PLAN_JUMP_SIZE || patch->size > ATTACH_PATCH_MAX ||
		    patch->address % PAGE_SIZE + patch->size > PAGE_SIZE)
			fail("process %d has a plan that cannot be applied while it runs",
			     process->pid);
	return patches;
}

void patches_destroy(struct patches *patches)
{
	g_array_unref(patches->list);
	g_array_unref(patches->moves);
	g_free(patches);
}

// Return: where a thread at @address must go on, or 0 if it can stay.
static uint64_t destination(const struct patches *patches, uint64_t address)
{
	unsigned at;

	return g_array_binary_search(patches->moves, &address, by_address, &at)
		       ? g_array_index(patches->moves, struct attach_move, at).to
		       : 0;
}

static bool evade_registers(const struct patches *patches, struct tracee *tracee)
{
	uint64_t pc = tracee->registers.rip, to = destination(patches, pc);
	uint16_t before = 0;

	// The kernel may step back to the system call, so that must lie just before the new place.
	if (tracee_was_asleep(tracee) && destination(patches, pc - SYSCALL_SIZE))
		to = destination(patches, pc - SYSCALL_SIZE) + SYSCALL_SIZE;
	if (!to)
		return true;
	if (tracee_was_asleep(tracee) &&
	    (!process_read(patches->process, to - SYSCALL_SIZE, &before, sizeof(before)) ||
	     before != SYSCALL_CODE))
		return false;
	tracee->registers.rip = to;
	tracee_put_registers(tracee);
	return true;
}

static bool looks_like_signal_frame(const ucontext_t *frame)
{
	return frame->uc_flags <= FRAME_FLAGS_ALL && !frame->uc_link &&
	       (uint16_t)frame->uc_mcontext.gregs[REG_CSGSFS] == USER_CODE_SEGMENT;
}

/*
 * Frames are found by their looks, since code without unwind tables may lie between. One that is no
 * longer in use may be changed too: no pointer that the program holds leads into a patch.
 * Return: the stack pointer of a frame that returns to another stack, or 0.
 */
static uint64_t evade_on_stack(const struct patches *patches, const GArray *areas, uint64_t sp,
			       uint64_t thread_pointer)
{
	const size_t frame_size = offsetof(ucontext_t, uc_sigmask);
	const struct area *area = areas_find(areas, sp);
	uint64_t start = sp / sizeof(uint64_t) * sizeof(uint64_t), other = 0;

	if (!area)
		return 0;

	bool is_own = thread_pointer > sp && thread_pointer < area->end;
	size_t size = MIN((is_own ? thread_pointer : area->end) - start,
			  is_own || !strcmp(area->path, "[stack]") ? STACK_SEARCHED_MAX
								   : OTHER_STACK_SEARCHED_MAX);
	g_autofree char *stack = g_malloc(size + sizeof(ucontext_t));

	if (!process_read(patches->process, start, stack, size))
		return 0;
	for (size_t at = 0; at + frame_size <= size; at += sizeof(uint64_t)) {
		const ucontext_t *frame = (const void *)(stack + at);
		const greg_t *saved = frame->uc_mcontext.gregs;

		if (!looks_like_signal_frame(frame))
			continue;

		uint64_t to = destination(patches, (uint64_t)saved[REG_RIP]);

		if (to)
			process_write(patches->process,
				      start + (uint64_t)((const char *)&saved[REG_RIP] - stack),
				      &to, sizeof(to));
		if ((uint64_t)saved[REG_RSP] - (uint64_t)frame->uc_stack.ss_sp >
			    frame->uc_stack.ss_size &&
		    start + at - (uint64_t)frame->uc_stack.ss_sp < frame->uc_stack.ss_size)
			other = (uint64_t)saved[REG_RSP];
		if (other)
			break;
	}
	return other;
}

bool patches_evade(const struct patches *patches, const GArray *areas, struct tracee *tracee)
{
	uint64_t sp = tracee->registers.rsp;

	for (int i = 0; i < STACKS_MAX && sp && patches->moves->len; i++)
		sp = evade_on_stack(patches, areas, sp, tracee->registers.fs_base);
	return evade_registers(patches, tracee);
}

// Neighbours are written together. The kernel copies a page at a time, and no patch crosses one.
void patches_write(const struct patches *patches)
{
	const struct attach_patch *patch = (const void *)patches->list->data;
	const struct attach_patch *end = patch + patches->list->len;
	g_autofree uint8_t *code = g_malloc(RUN_MAX + ATTACH_PATCH_MAX);

	while (patch < end) {
		const struct attach_patch *last = patch;
		uint64_t start = patch->address;

		while (last + 1 < end && last[1].address - start < RUN_MAX &&
		       last[1].address / PAGE_SIZE <= last->address / PAGE_SIZE + 1)
			last++;

		size_t size = last->address + last->size - start;

		require(patches->process, process_read(patches->process, start, code, size));
		for (; patch <= last; patch++) {
			uint8_t *place = code + (patch->address - start);

			if (memcmp(place, patch->original, patch->size) != 0)
				fail("the code of process %d has changed meanwhile; try again",
				     patches->process->pid);
			memcpy(place, patch->bytes, patch->size);
		}
		require(patches->process, process_write(patches->process, start, code, size));
	}
}
