// The machine code of a thunk: see patch/thunk.h. Its commit is that of <librec/probe.h>, which
// explains it. One that only stores a record is:
//
//		lea	sequence(%rip), %r11
//		mov	%r11, %fs:rseq_cs
//	start:	mov	route(%rip), %r10d
//		mov	%fs:self.rings(%r10), %r10
//		mov	write_pos(%r10), %r11
//		cmp	limit(%r10), %r11
//		jae	ask
//		add	bias(%r10), %r11
//		mov	word(%rip), %r10d
//		mov	%r10d, (%r11)
//		mov	%esp, 4(%r11)
//		prefetchw 2048(%r11)		only for an enter
//		mov	%fs:self.rings+8, %r10
//		addq	$8, write_pos(%r10)
//	end:	jmp	back			or the `ret` that follows the hook site
//	ask:	call	*entry(%rip)		an interrupted sequence comes here too
//		jc	to_stub
//		jmp	back
//
// The route is read inside the sequence, so that no thread sleeps on one that is switched off.
#include <sys/mman.h>
#include <sys/rseq.h>

#include "code/detour.h"
#include "patch/thunk.h"
#include "thread/self.h"

// The same in every thunk, so that a sequence stays valid to the kernel while its thunk is
// rewritten.
#define ASK_AT 124
#define SEQUENCE_AT 160
#define OP_RETURN 0xc3

_Static_assert(SEQUENCE_AT + sizeof(struct rseq_cs) <= THUNK_SIZE, "it ends the thunk");

enum {
	RAX = 0,
	RDX = 2,
	R10 = 10,
	R11 = 11,
};

// As it is being written.
struct thunk {
	uint8_t *start, *at;
	unsigned saved; // a bit for each register that the hook site still needs
	// THUNK_CHECKED needs room. It keeps the ring in r10 if that is free, and else it saves
	// registers by pushes.
	bool checks, pushes;
};

#define PUT(thunk, bytes) put(thunk, bytes, sizeof(bytes) - 1)

static void put(struct thunk *thunk, const void *bytes, size_t size)
{
	memcpy(thunk->at, bytes, size);
	thunk->at += size;
}

static void put_byte(struct thunk *thunk, unsigned byte)
{
	*thunk->at++ = (uint8_t)byte;
}

static void put_number(struct thunk *thunk, intptr_t number)
{
	put(thunk, &(int32_t){ (int32_t)number }, 4);
}

// For an instruction that ends with it.
static void put_distance(struct thunk *thunk, const void *to)
{
	put_number(thunk, (const uint8_t *)to - (thunk->at + 4));
}

// An instruction of 64 bits with @reg and a memory operand, up to the ModRM byte.
static void put_op(struct thunk *thunk, unsigned op, unsigned reg, unsigned mode, unsigned base)
{
	put_byte(thunk, 0x48 | (reg >> 3) << 2 | base >> 3);
	put_byte(thunk, op);
	put_byte(thunk, mode << 6 | (reg & 7) << 3 | (base & 7));
}

static void put_member_op(struct thunk *thunk, unsigned op, unsigned reg, unsigned base,
			  size_t offset)
{
	put_op(thunk, op, reg, !!offset, base);
	if (offset)
		put_byte(thunk, (unsigned)offset);
}

static void put_tls_op(struct thunk *thunk, unsigned op, unsigned reg, intptr_t offset)
{
	put_byte(thunk, 0x64);
	put_op(thunk, op, reg, 0, 4);
	put_byte(thunk, 0x25);
	put_number(thunk, offset);
}

static void put_pushes(struct thunk *thunk, bool pops)
{
	for (unsigned i = 0; i < 16; i++) {
		unsigned reg = pops ? 15 - i : i;

		if (!(thunk->saved >> reg & 1))
			continue;
		if (reg >> 3)
			put_byte(thunk, 0x41);
		put_byte(thunk, (pops ? 0x58 : 0x50) | (reg & 7));
	}
}

// Stores (0x89) or loads (0x8b) the saved registers, in the red zone.
static void put_saves(struct thunk *thunk, unsigned op)
{
	if (thunk->pushes) {
		put_pushes(thunk, op == 0x8b);
		return;
	}
	for (unsigned reg = 0, place = 0; reg < 16; reg++) {
		if (!(thunk->saved >> reg & 1))
			continue;
		put_op(thunk, op, reg, 1, 4);
		put_byte(thunk, 0x24);
		put_byte(thunk, place -= 8);
	}
}

static void put_branch_to_ask(struct thunk *thunk, unsigned op)
{
	put_byte(thunk, op);
	put_byte(thunk, (unsigned)(thunk->start + ASK_AT - (thunk->at + 1)));
}

// The key is the hook site's stack pointer.
static void put_key(struct thunk *thunk)
{
	if (!thunk->pushes) {
		PUT(thunk, "\x41\x89\x63\x04"); // mov %esp, 4(%r11)
		return;
	}
	PUT(thunk, "\x8d\x44\x24"); // lea N(%rsp), %eax
	put_byte(thunk, 8 * (unsigned)__builtin_popcount(thunk->saved));
	PUT(thunk, "\x41\x89\x43\x04"); // mov %eax, 4(%r11)
}

// An instruction of 32 bits with eax and the last stamp of the ring in @ring.
static void put_stamp_op(struct thunk *thunk, unsigned op, unsigned ring)
{
	if (ring >> 3)
		put_byte(thunk, 0x41);
	put_byte(thunk, op);
	put_byte(thunk, 0x40 | (ring & 7));
	put_byte(thunk, RING_STAMP);
}

// As ring_has_gap(), with the stamp in eax.
static void put_check(struct thunk *thunk, unsigned ring)
{
	put_stamp_op(thunk, 0x2b, ring); // sub
	put_byte(thunk, 0x3d);           // cmp $N, %eax
	put_number(thunk, RDTSC_GAP_TICKS);
	put_branch_to_ask(thunk, 0x77);
	put_stamp_op(thunk, 0x01, ring); // add
}

static void put_commit(struct thunk *thunk, const struct thunk_data *data, bool stamps, bool enters)
{
	intptr_t rings = (char *)self.rings - (char *)__builtin_thread_pointer();
	bool keeps_ring = thunk->checks && !thunk->pushes;
	unsigned ring = stamps && !keeps_ring ? RDX : R10;

	put_op(thunk, 0x8d, R11, 0, 5);
	put_distance(thunk, thunk->start + SEQUENCE_AT);
	put_tls_op(thunk, 0x89, R11, __rseq_offset + (intptr_t)offsetof(struct rseq, rseq_cs));

	const uint8_t *start = thunk->at;

	ring == RDX ? PUT(thunk, "\x8b\x15") : PUT(thunk, "\x44\x8b\x15");
	put_distance(thunk, &data->route);
	put_byte(thunk, 0x64);
	put_op(thunk, 0x8b, ring, 2, ring);
	put_number(thunk, rings);
	put_member_op(thunk, 0x8b, R11, ring, offsetof(struct ring, write_pos));
	put_member_op(thunk, 0x3b, R11, ring, offsetof(struct ring, limit));
	put_branch_to_ask(thunk, 0x73);
	put_member_op(thunk, 0x03, R11, ring, offsetof(struct ring, bias));
	stamps ? PUT(thunk, "\x8b\x05") : PUT(thunk, "\x44\x8b\x15");
	put_distance(thunk, &data->word);
	stamps ? PUT(thunk, "\x41\x89\x03") : PUT(thunk, "\x45\x89\x13");
	put_key(thunk);
	// A thunk that saves r11 has no room for it.
	if (enters && !(thunk->saved >> R11 & 1))
		PUT(thunk, "\x41\x0f\x0d\x8b\x00\x08\x00\x00");
	if (stamps) // rdtsc; mov %eax, 8(%r11); mov %edx, 12(%r11)
		PUT(thunk, "\x0f\x31\x41\x89\x43\x08\x41\x89\x53\x0c");
	if (!keeps_ring)
		put_tls_op(thunk, 0x8b, ring, rings + ROUTE_PLAIN * (intptr_t)sizeof(void *));
	if (thunk->checks)
		put_check(thunk, ring);
	put_member_op(thunk, 0x83, 0, ring, offsetof(struct ring, write_pos));
	put_byte(thunk, stamps ? 16 : 8);

	struct rseq_cs *sequence = (void *)(thunk->start + SEQUENCE_AT);

	sequence->abort_ip = (uintptr_t)thunk->start + ASK_AT;
	sequence->start_ip = (uintptr_t)start;
	sequence->post_commit_offset = (uint64_t)(thunk->at - start);
}

// The compiler keeps nothing in r10 or r11 at a function's entry or `ret`, unless it has looked at
// the function's code, which `rectrace cc` has forbidden since 0.2. A portable hook is a plain
// call.
static unsigned needed_registers(const struct module *module, const struct listed_call *call,
				 bool stamps)
{
	const uint8_t *next = module_call_end(module, call);
	bool has_scratch = module->follows_abi && (call->hook == HOOK_ENTER || *next == OP_RETURN);

	if (call->hook >= HOOK_PORTABLE_ENTER)
		return 0;
	return (stamps        ? 1u << RAX | 1u << RDX
		: has_scratch ? 0
			      : 1u << R10) |
	       (has_scratch ? 0 : 1u << R11);
}

// Return: false if a part of it has outgrown its room. A unit test tries every variant.
static bool write_thunk(const struct module *module, size_t index, enum thunk_form form,
			const void *const *entries)
{
	const struct listed_call *call = module_call(module, index);
	const struct thunk_data *data = &module->thunks->data[index];
	const uint8_t *back = module_call_end(module, call);
	uint8_t *start = module->thunks->code + index * THUNK_SIZE;
	struct thunk thunk = { start, start, .checks = form == THUNK_CHECKED };

	if (form == THUNK_NOTHING) {
		put_branch_to_ask(&thunk, 0xeb);
	} else {
		thunk.saved = needed_registers(module, call, form >= THUNK_STAMPED);
		thunk.pushes = thunk.checks && thunk.saved >> R11 & 1;
		put_saves(&thunk, 0x89);
		// One call of a portable hook may serve several inlined functions.
		if (call->hook >= HOOK_PORTABLE_ENTER) {
			PUT(&thunk, "\x48\x3b\x3d"); // cmp function(%rip), %rdi
			put_distance(&thunk, &data->operand);
			put_branch_to_ask(&thunk, 0x75);
		}
		put_commit(&thunk, data, form >= THUNK_STAMPED,
			   call->hook == HOOK_ENTER || call->hook == HOOK_PORTABLE_ENTER);
		put_saves(&thunk, 0x8b);
		put_byte(&thunk, *back == OP_RETURN ? OP_RETURN : OP_JUMP);
		put_distance(&thunk, back);
	}
	if (thunk.at > start + ASK_AT - 4)
		return false;
	thunk.at = start + ASK_AT - 4;
	put_number(&thunk, RSEQ_SIG);
	put_saves(&thunk, 0x8b);
	PUT(&thunk, "\xff\x15");
	put_distance(&thunk, &entries[call->hook]);
	PUT(&thunk, "\x0f\x82");
	put_distance(&thunk, entries + HOOK_KINDS);
	put_byte(&thunk, OP_JUMP);
	put_distance(&thunk, back);
	put_distance(&thunk, data);
	return thunk.at <= start + SEQUENCE_AT;
}

// Drops the function's return address, and goes to the stub that a detour has found.
static void write_way_to_stub(void *start)
{
	struct thunk thunk = { start, start };

	PUT(&thunk, "\x48\x8d\x64\x24\x08"); // lea 8(%rsp), %rsp
	PUT(&thunk, "\x3e\xff\x64\x24");     // notrack jmp *
	put_byte(&thunk, (unsigned)(SAVED_STUB - 16));
}

bool thunks_write(const struct module *module, enum thunk_form form)
{
	struct thunk_area *area = module->thunks;
	const void **entries = (void *)(area->code + area->capacity * THUNK_SIZE);
	size_t size = (size_t)((uint8_t *)area->data - area->code);

	if (area->is_written)
		return true;
	if (mprotect(area->code, size, PROT_READ | PROT_WRITE))
		return false;
	madvise(area->code, size, MADV_POPULATE_WRITE);
	area->form = __rseq_size ? form : THUNK_NOTHING;
	memcpy(entries, thunk_entries, HOOK_KINDS * sizeof(*entries));
	write_way_to_stub(entries + HOOK_KINDS);
	for (size_t i = 0; i < module_call_count(module); i++)
		if (!write_thunk(module, i, area->form, entries))
			return false;
	area->is_written = !mprotect(area->code, size, PROT_READ | PROT_EXEC);
	return area->is_written;
}
