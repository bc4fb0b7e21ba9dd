// A module built by `rectrace cc` says when it is loaded and unloaded: see sources/hooks/abi.h.
#include "sources/hooks/announce.h"

#include "code/return_stub.h"
#include "emit/emit.h"
#include "lifecycle/lifecycle.h"
#include "patch/hook_site.h"
#include "patch/patch.h"
#include "recording/registry.h"
#include "sources/hooks/abi.h"
#include "sources/hooks/portable.h"
#include "thread/guard.h"
#include "thread/self.h"
#include "thread/xsave.h"

#ifdef __x86_64__
__attribute__((visibility("hidden"))) extern const char enter_from_thunk[], exit_from_thunk[],
	enter_from_portable_thunk[], exit_from_portable_thunk[], report_bare_return[],
	report_stamped_return[], report_return[];
__attribute__((visibility("hidden"))) extern struct rec_return_stubs_ library_stubs_;

static void lend_entries(void)
{
	static const void *const entries[HOOK_KINDS] = { enter_from_thunk, exit_from_thunk,
							 enter_from_portable_thunk,
							 exit_from_portable_thunk };
	static const void *const reports[RETURN_KINDS] = { report_bare_return,
							   report_stamped_return, report_return };

	thunk_entries = entries;
	return_reports = reports;
	runtime_stubs = &library_stubs_;
}
#else
#define lend_entries() ((void)0)
#endif

void hooks_init(void)
{
	arch_init();
	lend_entries();
}

static uintptr_t open_module(uintptr_t inside, const uintptr_t hooks[HOOK_KINDS], bool follows_abi)
{
	uintptr_t shadow = 0;
	struct guard guard;

	lifecycle_settle();
	if (!guard_enter(&guard))
		return 0;
	// In a child, the lock may be held for ever.
	if (!registry_lock_unless_stuck()) {
		guard_exit(&guard);
		return 0;
	}
	hooks_init();
	functions_close(); // in case a module has gone without the lock

	struct module *module = module_get_new(inside);

	if (module) {
		if (!module->pinned || module->pinned_by_loader)
			patch_forget(module); // those from when it was last loaded
		memcpy(module->hooks, hooks, sizeof(module->hooks));
		module->follows_abi = follows_abi;
		module->pinned_by_loader = false;
		functions_open(module);
		shadow = (uintptr_t)module->cells - module->start;
	}
	registry_unlock();
	guard_exit(&guard);
	return shadow;
}

uintptr_t rec_module_open_(uintptr_t inside, uintptr_t enter_hook, uintptr_t exit_hook)
{
	return open_module(inside, (uintptr_t[HOOK_KINDS]){ enter_hook, exit_hook }, false);
}

uintptr_t rec_module_open2_(uintptr_t inside, const struct rec_hooks_ *given)
{
	// If the program has portable hooks of its own, their calls are none of ours.
	bool ours = portable_is_hook(given->wrapped);
	const uintptr_t hooks[HOOK_KINDS] = { given->enter, given->exit,
					      ours ? given->portable_enter : 0,
					      ours ? given->portable_exit : 0 };

	return open_module(inside, hooks, true);
}

void rec_module_stubs_(struct rec_return_stubs_ *stubs)
{
	struct module *module = module_find_pinned(stubs->code);

	if (module && return_reports)
		module->return_stubs = stubs;
}

// At exit the module stays loaded, and its hooks go on working.
void rec_module_close_(uintptr_t inside)
{
	struct module *module = module_find_pinned(inside);
	struct guard guard;

	// A child of vfork() that calls exit() unloads nothing of its parent's.
	if (!module || module == module_of_program || self.vforking)
		return;

	const struct rec_return_stubs_ *stubs = atomic_exchange(&module->return_stubs, NULL);

	if (stubs)
		return_stubs_forget(stubs);
	// First, since a fork handler or a back end is inside a guard, and the lock may be stuck.
	module_close(module);
	if (!guard_enter_if_active(&guard, emit_is_active()))
		return;
	// This also waits for a thread that is patching the module.
	if (registry_lock_unless_stuck()) {
		functions_close();
		registry_unlock();
	}
	guard_exit(&guard);
}
