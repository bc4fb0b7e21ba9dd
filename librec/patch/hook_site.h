// Each place where the compiler calls a hook is a *hook site*. This keeps every hook site's cell
// (code/cell.h) and thunk in step with its function, while threads run through them.
#pragma once

#include "patch/fill.h"

// What a hook knows of its site. A portable one that came through no thunk has no `return_address`,
// and shares its cell with the function's other calls of that hook.
struct hook_place {
	enum hook_kind kind;
	uintptr_t return_address;
	uintptr_t function; // a portable hook's argument
	struct thunk_data *thunk;
};

// Whether there is a recording or a back end. If not, hooks return at once.
extern atomic_bool hooks_awake;
// For patch/draining.c: the list of functions that are, and whether one has just joined it.
extern struct function *_Atomic draining_functions;
extern atomic_bool draining_due;

// Lock-free, and touches no vector register. @word gets its cell; if that is 0, call the next.
const struct hook_site *hook_site_find(const struct hook_place *place, uint32_t *word);

// The rest need the registry's lock.

// Makes the hook site, and fills its cell. Return: it, or NULL.
struct hook_site *hook_site_get(const struct hook_place *place);

// Records no more calls of @function, once the cells are refreshed.
void function_mute(struct function *function);
// The reverse. No other function is drained: the exits of hidden ones would fill the rings.
void function_unmute(struct function *function);
// A call of @function is open that the flusher may not have seen, so its exits must be stored.
void function_drain(struct function *function);
// Brings the cells up to date with functions that have been (un)muted, drained or unstamped.
void functions_refresh(void);

// Gets the hook sites of a module ready that has just announced itself.
void functions_open(struct module *module);
// A module may be unloaded from now on.
void functions_close(void);
// Modules are pinned again, so an import that was judged meanwhile may prove to be redundant.
void functions_check_imports(void);
// A new recording begins, or a back end.
void functions_restart(struct function_mode mode);
// The filter or the mode has changed, while threads may be inside any function.
void functions_change(struct function_mode mode);
// It has ended, and the program goes on.
void functions_stop(void);
