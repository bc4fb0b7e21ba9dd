#include "patch/patch.h"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "common/base/futex.h"

struct patch {
	struct call_switch call;
	const struct module *module;
};

static struct buffer patches;
static atomic_bool forbidden;

// The pages between patch_begin() and patch_end().
static struct {
	char *start;
	struct buffer changes; // a byte for each: whether it is code that was not writable
} window;

bool patch_possible(void)
{
	return !forbidden;
}

void patch_allow(bool allowed)
{
	forbidden = !allowed;
}

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

// The program may have made its code writable itself. The kernel tells, if asked to add 0 to a
// word.
static bool is_writable(void *page)
{
	uint32_t unused = 0;

	return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
		       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

// The pages stay executable throughout.
static bool protect(int more)
{
	const uint8_t *changes = window.changes.data;
	bool done = true;

	for (size_t from = 0, to; from < window.changes.size; from = to) {
		for (to = from + 1; to < window.changes.size && changes[to] == changes[from];)
			to++;
		done &= !changes[from] ||
			!mprotect(window.start + from * page_size(), (to - from) * page_size(),
				  PROT_READ | PROT_EXEC | more);
	}
	return done;
}

bool patch_begin(const struct module *module, uintptr_t from, uintptr_t to)
{
	window.start = (char *)(from - from % page_size());
	window.changes.size = 0;
	for (uintptr_t page = (uintptr_t)window.start; page < to; page += page_size()) {
		const Elf64_Phdr *segment = image_segment(&module->image, max_u64(page, from));
		bool changes;

		if (!segment)
			segment = image_segment(&module->image, page + page_size() - 1);
		changes = segment && segment->p_flags & PF_X && !is_writable((void *)page);
		buffer_put(&window.changes, &changes, 1);
	}
	if (!window.changes.failed && protect(PROT_WRITE))
		return true;
	patch_end();
	forbidden = true;
	return false;
}

void patch_end(void)
{
	protect(0);
}

void patch_byte(uint8_t *byte, uint8_t old, uint8_t new)
{
	__atomic_compare_exchange_n(byte, &old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

// The program may have a syscall() of its own, which may be half patched.
void patch_synchronize(void)
{
	if (!__libc_single_threaded &&
	    !raw_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0,
			 0))
		raw_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0, 0);
}

static bool replace_byte(const struct module *module, uint8_t *byte, uint8_t old, uint8_t new)
{
	if (!patch_begin(module, (uintptr_t)byte, (uintptr_t)byte + 1))
		return false;
	patch_byte(byte, old, new);
	patch_end();
	return true;
}

void patch_call(const struct module *module, const struct call_switch *call)
{
	struct patch patch = { *call, module };

	if (*call->byte == call->on && buffer_reserve(&patches, sizeof(patch)) &&
	    replace_byte(module, call->byte, call->on, call->off))
		buffer_put(&patches, &patch, sizeof(patch));
}

// A module that has closed may be gone, and its patches with it.
static bool undo(const struct patch *patch)
{
	return !patch->module->pinned ||
	       replace_byte(patch->module, patch->call.byte, patch->call.off, patch->call.on);
}

// Takes out of the list the patches of @module or, with NULL, those that can be undone.
static void remove_patches(const struct module *module)
{
	struct patch *all = (void *)patches.data;
	size_t kept = 0;

	for (size_t i = 0; i < patches.size / sizeof(*all); i++)
		if (module ? all[i].module != module : !undo(&all[i]))
			all[kept++] = all[i];
	patches.size = kept * sizeof(*all);
}

size_t patch_undo(void)
{
	bool any = patches.size;

	remove_patches(NULL);
	if (any)
		patch_synchronize();
	return patches.size / sizeof(struct patch);
}

void patch_forget(const struct module *module)
{
	remove_patches(module);
}
