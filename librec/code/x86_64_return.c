#include "code/return_stub.h"

#include <stdatomic.h>

#include "common/base/bytes.h"

#define PROBES_MAX 64

// The stubs and their unwind rules read these.
struct return_row {
	_Atomic uintptr_t address;
	_Atomic uintptr_t frame_size;
};

_Static_assert(sizeof(struct return_row) == RETURN_ROW_SIZE, "see return_stub.h");

const char *return_stubs;
__attribute__((visibility("hidden"))) struct return_row return_rows[RETURN_STUB_COUNT];

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): of nongnu libunwind
extern void _ULx86_64_step(void) __attribute__((weak));
extern void _Unwind_RaiseException(void) __attribute__((weak));

// A stub takes no stack. But libgcc tells frames apart by their addresses, so it must be told of
// one word, and then where the stack pointer really is. Nongnu libunwind cannot follow that.
static uintptr_t frame_size(void)
{
	uintptr_t apart = (uintptr_t)_Unwind_RaiseException - (uintptr_t)_ULx86_64_step;

	// It throws the exceptions if that function lies in its own code, which is small.
	return _ULx86_64_step && apart + (64 << 10) < 128 << 10 ? 0 : sizeof(uintptr_t);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// The processor would take a changed return address for an attack.
static bool has_shadow_stack(void)
{
	uint64_t pointer = 0;

	__asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); // rdsspq %rax
	return pointer;
}

static uintptr_t offset_of(uintptr_t address)
{
	return address - (uintptr_t)return_stubs;
}

uintptr_t return_stub_resolve(uintptr_t address)
{
	if (offset_of(address) >= (uintptr_t)RETURN_STUB_COUNT * RETURN_STUB_SIZE)
		return address;
	return return_rows[offset_of(address) / RETURN_STUB_SIZE].address;
}

bool return_stub_install(uintptr_t *slot)
{
	uintptr_t address = *slot;
	size_t first = address * 0x9e3779b97f4a7c15 >> 32;

	if (return_stub_resolve(address) != address)
		return true;
	if (!address || has_shadow_stack())
		return false;
	for (size_t at = first; at < first + PROBES_MAX; at++) {
		struct return_row *row = &return_rows[at % RETURN_STUB_COUNT];
		// Relaxed: only the thread that uses a stub reads its row.
		uintptr_t found = atomic_load_explicit(&row->address, memory_order_relaxed);

		if (!found) {
			row->frame_size = frame_size();
			found = atomic_compare_exchange_strong(&row->address, &found, address)
					? address
					: found;
		}
		if (found == address) {
			*slot = (uintptr_t)return_stubs + at % RETURN_STUB_COUNT * RETURN_STUB_SIZE;
			return true;
		}
	}
	return false;
}
