#include "code/return_stub.h"

#include <stdatomic.h>

#include "code/module.h"
#include "thread/xsave.h"

#define PROBES_MAX 64
#define KEY_FREE 0
#define KEY_CLAIMED 1

_Static_assert(sizeof(struct rec_return_row_) == RETURN_ROW_SIZE &&
		       offsetof(struct rec_return_row_, report) == RETURN_ROW_REPORT,
	       "see return_stub.h");

// Whoever finds its own return address in a key may use the stub: their module is still loaded.
struct return_entry {
	_Alignas(16) _Atomic uintptr_t key;
	_Atomic uintptr_t stub;
};

const void *const *return_reports;
struct rec_return_stubs_ *runtime_stubs;
// Those that are in use stay known after the loan has ended.
static struct rec_return_stubs_ *_Atomic agent_stubs;
static atomic_bool is_on_loan;
__attribute__((visibility("hidden"))) struct return_entry return_table[1 << RETURN_TABLE_BITS];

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

bool return_has_shadow_stack(void)
{
	uint64_t pointer = 0;

	__asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); // rdsspq %rax
	return pointer;
}

static bool holds(const struct rec_return_stubs_ *stubs, uintptr_t address)
{
	return stubs && address - stubs->code < (uintptr_t)stubs->count * RETURN_STUB_SIZE;
}

static struct rec_return_stubs_ *stubs_of_module_at(uintptr_t address)
{
	const struct module *module = module_find_pinned(address);

	return module ? module->return_stubs : NULL;
}

// Return: NULL if @address is not in a stub.
static const struct rec_return_row_ *row_at(uintptr_t address)
{
	const struct rec_return_stubs_ *stubs = holds(runtime_stubs, address) ? runtime_stubs
						: holds(agent_stubs, address)
							? agent_stubs
							: stubs_of_module_at(address);

	return holds(stubs, address) ? &stubs->rows[(address - stubs->code) / RETURN_STUB_SIZE]
				     : NULL;
}

uintptr_t return_stub_resolve(uintptr_t address)
{
	const struct rec_return_row_ *row = row_at(address);

	return row ? row->address : address;
}

void return_stubs_lend(struct rec_return_stubs_ *stubs)
{
	if (stubs)
		agent_stubs = stubs;
	is_on_loan = stubs;
}

bool return_stub_remove(uintptr_t *slot)
{
	if (!holds(agent_stubs, *slot))
		return false;
	*slot = return_stub_resolve(*slot);
	return true;
}

struct search {
	uintptr_t address;
	struct rec_return_stubs_ *found;
};

// These call main(), constructors, destructors, threads and handlers. Code that is in no module was
// made at run time, by something that may well read its own return addresses.
static void search_runtimes(void *argument)
{
	static const char *const names[] = { "libc.so",   "ld-linux",  "libstdc++.so",
					     "libc++.so", "libomp.so", "libc++abi.so",
					     "libgomp.so" };
	struct search *search = argument;
	struct image image;

	if (!loader_find(search->address, &image))
		return;
	if (is_on_loan) {
		search->found = agent_stubs;
		return;
	}

	const char *name = image.name;

	for (const char *at = name; *at; at++)
		name = *at == '/' ? at + 1 : name;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_equal(text_slice(text_of(name), 0, strlen(names[i])), text_of(names[i])))
			search->found = runtime_stubs;
}

// Return: the stub, or 0 if there is none that may stand for @address.
static uintptr_t add_stub(uintptr_t address, unsigned kind)
{
	struct search search = { address, stubs_of_module_at(address) };

	if (!search.found)
		arch_call_saved(search_runtimes, &search);

	struct rec_return_stubs_ *stubs = search.found;

	// The unwind rules take the distance to a row to be positive.
	if (!stubs || stubs->used >= stubs->count || (uintptr_t)stubs->rows < stubs->code)
		return 0;

	uint32_t number = stubs->used++;

	if (number >= stubs->count)
		return 0;
	stubs->rows[number] =
		(struct rec_return_row_){ address, frame_size(), return_reports[kind] };
	return stubs->code + (uintptr_t)number * RETURN_STUB_SIZE;
}

// Likewise. Two threads may each add one for the same address, and both are good.
static uintptr_t get_stub(uintptr_t address, unsigned kind)
{
	static const uintptr_t masks[RETURN_KINDS] = { 0, UINTPTR_MAX, (uintptr_t)1 << 63 | 1 };
	uintptr_t key = address ^ masks[kind], stub = 0;
	uint32_t first = address_hash(key, RETURN_TABLE_BITS);

	for (uint32_t at = first; at < first + PROBES_MAX; at++) {
		struct return_entry *entry = &return_table[at % ARRAY_SIZE(return_table)];
		// ORDER(stub_find:A), pairs with stub_add:A. The row and the stub come first.
		uintptr_t found = atomic_load_explicit(&entry->key, memory_order_acquire);

		if (found == key)
			return entry->stub;
		if (found != KEY_FREE)
			continue;
		if (!stub && !(stub = add_stub(address, kind)))
			return 0;
		if (atomic_compare_exchange_strong(&entry->key, &found, KEY_CLAIMED)) {
			entry->stub = stub;
			// ORDER(stub_add:A), pairs with stub_find:A and the detour's load.
			atomic_store_explicit(&entry->key, key, memory_order_release);
			break;
		}
	}
	return stub;
}

bool return_stub_install(uintptr_t *slot, unsigned kind)
{
	const struct rec_return_row_ *row = row_at(*slot);
	uintptr_t address = row ? row->address : *slot;

	for (unsigned enough = kind; row && enough < RETURN_KINDS; enough++)
		if (row->report == return_reports[enough])
			return true;

	uintptr_t stub =
		address > KEY_CLAIMED && !return_has_shadow_stack() ? get_stub(address, kind) : 0;

	if (stub)
		*slot = stub + RETURN_STUB_CALL_SIZE;
	return stub;
}

// A gap may hide a later entry, whose address then gets a second stub.
void return_stubs_forget(const struct rec_return_stubs_ *stubs)
{
	for (size_t i = 0; stubs->used && i < ARRAY_SIZE(return_table); i++) {
		if (!holds(stubs, return_table[i].stub))
			continue;
		return_table[i].stub = 0;
		return_table[i].key = KEY_FREE;
	}
}
