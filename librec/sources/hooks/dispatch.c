// Code here runs with the upper halves of the program's vector registers live, so it calls nothing
// in libc. Whatever may do so goes through call_locked().
#include "sources/hooks/dispatch.h"

#include "code/hook_site.h"
#include "code/patch.h"
#include "emit/call.h"
#include "emit/emit.h"
#include "recording/gate.h"

_Static_assert(CELL_ROOT &RECORD_QUIET && !(CELL_ASK & RECORD_QUIET), "see code/cell.h");

static void get_hook_site(void *argument)
{
	struct hook_call *hook = argument;

	if (emit_is_active())
		hook->site = hook_site_get(hook->address, hook->part, hook->is_exit);
}

// Patches the call that returns to where @hook does, if it is really a call of that hook.
static void patch_if_hook(const struct module *module, const struct hook_call *hook,
			  const void *owner)
{
	struct call_switch call;

	if (!module->pinned || !arch_call_before(module, hook->return_address, &call) ||
	    !call.target)
		return;
	if (call.target == module->hooks[0] || call.target == module->hooks[1] ||
	    call.target == hook->portable_hook)
		patch_call(module, &call, owner);
}

static void patch_idle_call(void *argument)
{
	const struct hook_call *hook = argument;
	const struct hook_site *hook_site = hook->cell ? hook_site_find(hook->cell) : NULL;
	struct module *module = module_get(hook->return_address - 1);

	if (!emit_is_active())
		hooks_awake = false;
	if (!module || !patch_possible())
		return;
	if (!hooks_awake) {
		patch_if_hook(module, hook, NULL);
		return;
	}
	if (!hook_site || *hook->cell != CELL_OFF || module != hook_site->function->module)
		return;
	// One call of a portable hook may serve several inlined functions. A tail target wants its
	// exits back.
	if (hook->registers || function_holds(hook_site->function, hook->return_address - 1))
		patch_if_hook(module, hook, hook_site->is_exit ? hook_site->function : NULL);
}

static void end_tail_target(void *function)
{
	function_end_tail_target(function);
}

static void check_idle_tail_target(struct function *function)
{
	self.idle_calls = 0;
	if (++function->idle_checks < IDLE_CHECKS_PER_TAIL_TARGET)
		return;
	function->idle_checks = 0;
	if (!function->held_exits)
		call_locked(end_tail_target, function);
}

static void make_call(const struct hook_call *hook, const struct hook_site *site)
{
	struct call call = { site->function, hook->sp, hook->caller, hook->registers,
			     site->target };

	if (site->pops_chain) {
		call.sp += sizeof(uintptr_t);
		call.caller = *(const uintptr_t *)call.sp;
	}
	if (site->jumps_anywhere)
		call.target_address = jump_target(&site->jump, hook->registers);
	if (hook->is_exit)
		call_exit(&call);
	else
		call_enter(&call);
}

void hook_dispatch(struct hook_call *hook)
{
	// ORDER(hook_dispatch:A), pairs with fill_cell:A.
	uint32_t word = hook->cell ? atomic_load_explicit(hook->cell, memory_order_acquire) : 0;

	if (word == CELL_OFF || (!gate_load() && !emit_is_active())) {
		self.idle_calls = 0;
		if (patch_possible() || (hooks_awake && word != CELL_OFF))
			call_locked(patch_idle_call, hook);
		return;
	}
	if (word)
		hook->site = hook_site_find(hook->cell);
	else
		call_locked(get_hook_site, hook);
	if (!hook->site)
		return;
	make_call(hook, hook->site);
	if (word == CELL_TAIL_TARGET && self.idle_calls >= IDLE_CALLS_PER_PATCH)
		check_idle_tail_target(hook->site->function);
}

void hook_from_registers(_Atomic uint32_t *cell, const uint64_t *registers, bool is_exit)
{
	const uintptr_t *stack = (const uintptr_t *)registers[REGISTER_SP];

	hook_dispatch(&(struct hook_call){
		.cell = cell,
		.part = CELLS_BY_RETURN_ADDRESS,
		.address = stack[-1],
		.is_exit = is_exit,
		.return_address = stack[-1],
		.caller = stack[0],
		.sp = (uintptr_t)stack,
		.registers = registers,
	});
}
