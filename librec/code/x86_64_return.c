#include "code/return_stub.h"

#include <stdatomic.h>

#include "common/base/bytes.h"

#define PROBES_MAX 64

// The stubs and their unwind rules read these.
struct return_row {
	uintptr_t address, frame_size;
};

_Static_assert(sizeof(struct return_row) == RETURN_ROW_SIZE, "see return_stub.h");

const char *return_stubs;
__attribute__((visibility("hidden"))) struct return_row return_rows[RETURN_STUB_COUNT];
__attribute__((
	visibility("hidden"))) _Atomic uint16_t return_tables[RETURN_KINDS][1 << RETURN_TABLE_BITS];

static const uint32_t ends[RETURN_KINDS] = { RETURN_BARE_END, RETURN_STAMPED_END,
					     RETURN_STUB_COUNT };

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

// Return: its number, or 0 if there are no more.
static uint16_t add_stub(uintptr_t address, unsigned kind)
{
	static _Atomic uint32_t next[RETURN_KINDS] = { 1, RETURN_BARE_END, RETURN_STAMPED_END };
	uint32_t number = next[kind] < ends[kind] ? next[kind]++ : ends[kind];

	if (number >= ends[kind])
		return 0;
	return_rows[number] = (struct return_row){ address, frame_size() };
	return (uint16_t)number;
}

bool return_stub_install(uintptr_t *slot, unsigned kind)
{
	uintptr_t address = return_stub_resolve(*slot);
	uint32_t first = address_hash(address, RETURN_TABLE_BITS);

	if (address != *slot && (!kind || offset_of(*slot) / RETURN_STUB_SIZE >= ends[kind - 1]))
		return true;
	if (!address || has_shadow_stack())
		return false;
	for (uint32_t at = first; at < first + PROBES_MAX; at++) {
		_Atomic uint16_t *entry = &return_tables[kind][at % (1 << RETURN_TABLE_BITS)];
		// ORDER(stub_find:A), pairs with stub_add:A. The row comes before its number.
		uint16_t number = atomic_load_explicit(entry, memory_order_acquire), added;

		if (!number && !(added = add_stub(address, kind)))
			return false;
		// ORDER(stub_add:A), pairs with stub_find:A.
		if (!number && atomic_compare_exchange_strong(entry, &number, added))
			number = added;
		if (return_rows[number].address == address) {
			*slot = (uintptr_t)return_stubs + (size_t)number * RETURN_STUB_SIZE +
				RETURN_STUB_CALL_SIZE;
			return true;
		}
	}
	return false;
}
