#include "code/patch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recording/message.h"

struct patch {
	struct call_switch call;
	const struct module *module;
	const void *owner;
};

static struct buffer patches;
static atomic_bool refused;

bool patch_possible(void)
{
	return !refused;
}

// The page stays executable throughout. Taking the right to write away again interrupts every
// processor that runs this program, so none goes on with the old instruction.
static bool replace_byte(const struct module *module, uint8_t *byte, uint8_t old, uint8_t new)
{
	size_t page_size = (size_t)getpagesize();
	void *page = byte - (uintptr_t)byte % page_size;
	const Elf64_Phdr *segment = image_segment(&module->image, (uintptr_t)byte);
	int protection = PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0);

	if (mprotect(page, page_size, protection | PROT_WRITE))
		return false;
	// Any other value is a debugger's breakpoint.
	__atomic_compare_exchange_n(byte, &old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	mprotect(page, page_size, protection);
	return true;
}

// Valgrind would go on running its translation of the patched code.
static bool under_valgrind(void)
{
	const char *preload = getenv("LD_PRELOAD");

	return preload && strstr(preload, "vgpreload");
}

void patch_call(const struct module *module, const struct call_switch *call, const void *owner)
{
	struct patch patch = { *call, module, owner };

	if (*call->byte != call->on || !buffer_reserve(&patches, sizeof(patch)))
		return;
	if ((patches.size || !under_valgrind()) &&
	    replace_byte(module, call->byte, call->on, call->off))
		buffer_put(&patches, &patch, sizeof(patch));
	else
		refused = true;
}

static struct patch *patch_at(size_t offset)
{
	return (struct patch *)(patches.data + offset);
}

static void remove_patch(size_t offset)
{
	patches.size -= sizeof(struct patch);
	*patch_at(offset) = *patch_at(patches.size);
}

void patch_undo(const void *owner)
{
	int error = 0;

	for (size_t end = patches.size; end; end -= sizeof(struct patch)) {
		const struct patch *patch = patch_at(end - sizeof(*patch));

		if (owner && patch->owner != owner)
			continue;
		if (replace_byte(patch->module, patch->call.byte, patch->call.off, patch->call.on))
			remove_patch(end - sizeof(*patch));
		else
			error = errno;
	}
	if (error)
		message("cannot switch traced functions back on (mprotect: %s); calls will be "
			"missing",
			strerror(error));
}

void patch_forget(const struct module *module)
{
	for (size_t end = patches.size; end; end -= sizeof(struct patch)) {
		if (patch_at(end - sizeof(struct patch))->module == module)
			remove_patch(end - sizeof(struct patch));
	}
}
