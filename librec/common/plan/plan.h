// A *plan* says how to trace one ELF file of x86-64 that was not built for it. rectrace makes it
// (decode/plan/), and the library applies it (librec/patch/trampoline.h).
//
// A *patch* replaces the first bytes of a *window*, a run of whole instructions with no way in
// after the first, by a jump to a *trampoline*. That holds the window's instructions and jumps
// back. Among them lie hook sites, just where GCC would have called its hooks. No return address
// ever points into a trampoline.
//
// A plan is its head and then its parts, in order. Addresses are those of the ELF file, and below
// 2 GiB. Offsets count from the start of PLAN_CODE.
#pragma once

#include "common/base/bytes.h"

#define PLAN_VERSION 2
#define PLAN_SIZE_MAX (1u << 30)
#define PLAN_HOP_SIZE 2
#define PLAN_JUMP_SIZE 5
#define PLAN_PATCH_MAX 6

enum plan_part {
	PLAN_PATCHES, // of struct plan_patch, by address
	PLAN_SITES,   // of struct plan_site, by offset
	PLAN_MOVES,   // of struct plan_move, by address
	// Offsets of 32 bits. At each lies a distance of 32 bits to something in the file, as it
	// would be if PLAN_CODE lay at the file's address 0.
	PLAN_FIXUPS,
	PLAN_CODE,     // the trampolines
	PLAN_SKIPPED,  // the functions that are left alone: see skipped_put()
	PLAN_REFUSAL,  // why the file cannot be traced at all, in words; or nothing
	PLAN_CAPTURES, // for --args: see common/plan/capture.h
	PLAN_PARTS,
};

struct plan_head {
	uint32_t version;
	uint32_t crc;       // of all that follows it
	uint32_t functions; // that are traced
	uint32_t imports;   // functions of other modules, whose calls are traced
	uint32_t sizes[PLAN_PARTS];
};

// In a plan for `attach`, no patch crosses a page, and its first two bytes lie in one line of 64
// bytes.
//
// A *hop* is a patch of PLAN_HOP_SIZE bytes. It jumps to another patch, which lies in the spare
// bytes of a long window. A plan with hops lacks moves for those, and a thread may stand on one. So
// it is only for code that no thread has begun, and its patches can never be taken out.
struct plan_patch {
	uint32_t address;
	uint32_t trampoline; // its offset; in a hop, the address of the other patch
	uint8_t size;    // PLAN_JUMP_SIZE, or PLAN_PATCH_MAX in place of an instruction that long
	uint8_t is_call; // and no jump. It is PLAN_PATCH_MAX bytes long, and so returns as before
	uint8_t original[PLAN_PATCH_MAX];
};

// A *diversion* takes a function of the C library or the loader through librec. Its site is the
// first thing that the function runs, and the function goes on after it.
enum plan_site_kind {
	PLAN_ENTER,          // the return address is on top of the stack
	PLAN_EXIT,           // likewise, and a `ret` or a jump out of the function follows at once
	PLAN_LANDING,        // an exception has landed, PLAN_LANDING_ROOM bytes up the stack
	PLAN_DIVERT_LONGJMP, // siglongjmp, longjmp, _longjmp and __longjmp_chk
	PLAN_DIVERT_VFORK,
	PLAN_DIVERT_BACKTRACE,
	PLAN_DIVERT_LOOKUP, // dlsym and dlvsym
	PLAN_DIVERT_LOAD,   // dlopen and dlmopen
	PLAN_DIVERT_LOADER, // _dl_debug_state
	PLAN_DIVERT_EXECVE,
	PLAN_DIVERT_EXECVEAT,
	PLAN_DIVERT_FEXECVE,
	// For --locks: see sources/planned/locks.h.
	PLAN_DIVERT_MUTEX_INIT,
	PLAN_DIVERT_MUTEX_LOCK,
	PLAN_DIVERT_MUTEX_TRYLOCK,
	PLAN_DIVERT_MUTEX_TIMEDLOCK,
	PLAN_DIVERT_MUTEX_CLOCKLOCK,
	PLAN_DIVERT_MUTEX_UNLOCK,
	PLAN_DIVERT_COND_WAIT,
	PLAN_DIVERT_COND_TIMEDWAIT,
	PLAN_DIVERT_COND_CLOCKWAIT,
	PLAN_DIVERT_RWLOCK_INIT,
	PLAN_DIVERT_RDLOCK,
	PLAN_DIVERT_TRYRDLOCK,
	PLAN_DIVERT_TIMEDRDLOCK,
	PLAN_DIVERT_CLOCKRDLOCK,
	PLAN_DIVERT_WRLOCK,
	PLAN_DIVERT_TRYWRLOCK,
	PLAN_DIVERT_TIMEDWRLOCK,
	PLAN_DIVERT_CLOCKWRLOCK,
	PLAN_DIVERT_RWLOCK_UNLOCK,
	PLAN_SITE_KINDS,
};

#define PLAN_FIRST_LOCK PLAN_DIVERT_MUTEX_INIT
#define PLAN_LAST_LOCK PLAN_DIVERT_RWLOCK_UNLOCK

static inline bool plan_diverts_lock(uint32_t kind)
{
	return kind >= PLAN_FIRST_LOCK && kind <= PLAN_LAST_LOCK;
}

// The red zone, which a trampoline steps over at a landing pad.
#define PLAN_LANDING_ROOM 128

// In the plan its PLAN_JUMP_SIZE bytes are `test $0, %eax`. Whatever takes their place changes the
// flags and what lies below the stack pointer, and nothing else.
struct plan_site {
	uint32_t offset;
	// Where its function begins. For an import, the slot that holds the function's address.
	uint32_t function;
	uint32_t kind; // enum plan_site_kind
};

// A thread that stands at an instruction which begins inside a patch, but not at its start, can go
// on from this offset in the trampoline.
struct plan_move {
	uint32_t address, offset;
};

// A plan that has been checked: every offset in it lies inside its code.
struct plan {
	struct plan_head head;
	const struct plan_patch *patches;
	const struct plan_site *sites;
	const struct plan_move *moves;
	const uint32_t *fixups;
	size_t patch_count, site_count, move_count, fixup_count;
	struct text code, skipped, refusal, captures;
};

// Appends the plan with these @parts. @head gives its two counts.
void plan_put(struct buffer *out, struct plan_head head, const struct text parts[PLAN_PARTS]);
// @plan points into @bytes, which are aligned to 4. Return: false if they are no whole plan.
bool plan_open(struct plan *plan, struct text bytes);
// The bytes of @patch, for a file whose address 0 lies at @bias, and trampolines at @code.
void plan_patch_bytes(const struct plan_patch *patch, uintptr_t bias, uintptr_t code,
		      uint8_t bytes[PLAN_PATCH_MAX]);
