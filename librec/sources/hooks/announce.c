// A module built by `rectrace cc` says when it is loaded and unloaded: see sources/hooks/abi.h.
#include "code/hook_site.h"
#include "code/patch.h"
#include "recording/registry.h"
#include "sources/hooks/abi.h"
#include "thread/guard.h"
#include "thread/xsave.h"

uintptr_t rec_module_open_(uintptr_t inside, uintptr_t enter_hook, uintptr_t exit_hook)
{
	uintptr_t shadow = 0;
	struct guard guard;

	if (!guard_enter(&guard))
		return 0;
	// In a child, the lock may be held for ever.
	if (!registry_lock_unless_stuck()) {
		guard_exit(&guard);
		return 0;
	}
	arch_init();

	struct module *module = module_get(inside);

	if (module) {
		module->hooks[0] = enter_hook;
		module->hooks[1] = exit_hook;
		// If it was loaded before, its jumps may lead elsewhere now.
		if (module->id)
			functions_forget(module);
		module->pinned = true;
		shadow = (uintptr_t)module->cells - module->start;
	}
	registry_unlock();
	guard_exit(&guard);
	return shadow;
}

// At exit the module stays loaded, and its hooks go on working.
void rec_module_close_(uintptr_t inside)
{
	struct module *module = module_find_pinned(inside);
	struct guard guard;

	if (!module || module == module_of_program || !guard_enter(&guard))
		return;
	if (registry_lock_unless_stuck()) {
		module->pinned = false;
		patch_forget(module);
		registry_unlock();
	}
	guard_exit(&guard);
}
