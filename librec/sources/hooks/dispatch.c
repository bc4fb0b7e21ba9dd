// Code here runs with the program's vector registers live, so it calls nothing in libc. Whatever
// may do so goes through call_locked().
#include "sources/hooks/dispatch.h"

#include "code/return_stub.h"
#include "control/apply.h"
#include "emit/call.h"
#include "emit/emit.h"
#include "emit/values.h"
#include "patch/hook_site.h"
#include "patch/patch.h"
#include "recording/gate.h"

_Static_assert(CELL_ROOT &RECORD_QUIET && !(CELL_ASK & RECORD_QUIET), "see code/cell.h");

// A call of a hook whose site has to be found, made or patched.
struct lookup {
	struct hook_place place;
	uintptr_t return_address;
	uintptr_t portable_hook;
	const struct hook_site *site;
};

static void get_site(void *argument)
{
	struct lookup *lookup = argument;

	if (!control_is_running())
		return;
	// The function may have its address in another module, and its code in one that is new.
	module_get(lookup->return_address - 1);
	lookup->site = hook_site_get(&lookup->place);
}

static void patch_idle_call(void *argument)
{
	const struct lookup *lookup = argument;
	const struct hook_site *site = lookup->site;
	const struct module *module = site->module;
	struct call_switch call;

	if (!control_is_running() || !patch_possible() || !module->pinned || !site->cell ||
	    *site->cell != CELL_OFF || !arch_call_before(module, lookup->return_address, &call))
		return;
	// One call of a portable hook may serve several inlined functions.
	if (site->is_portable && !function_holds(site->function, lookup->return_address - 1))
		return;
	if (module_has_thunk_at(module, call.target) || call.target == lookup->portable_hook ||
	    module_hook_at(module, call.target) != HOOK_KINDS)
		patch_call(module, &call);
}

// Return: the hook site, if there is anything to do there.
static __attribute__((noinline)) const struct hook_site *find_site(struct lookup *lookup)
{
	uint32_t word = 0;

	if (!gate_load() && !emit_is_active())
		return NULL;
	lookup->site = hook_site_find(&lookup->place, &word);
	if (!word)
		call_locked(get_site, lookup);
	if (word != CELL_OFF)
		return lookup->site;
	self.idle_calls = 0;
	if (patch_possible())
		call_locked(patch_idle_call, lookup);
	return NULL;
}

static inline void make_call(const struct hook_site *site, struct call *call)
{
	if (unlikely(site->is_replaced))
		return;
	call->function = site->function;
	call->loads = site->loads;
	if (site->is_exit)
		call_exit(call);
	else
		call_enter(call);
}

void hook_from_portable(enum hook_kind kind, uintptr_t function, uintptr_t caller,
			uintptr_t return_address, uintptr_t sp, uintptr_t hook)
{
	uint64_t start = meter_begin(&self.meter);
	const struct hook_site *site =
		find_site(&(struct lookup){ { kind, .function = function }, return_address, hook });

	if (site)
		make_call(site, &(struct call){ .sp = sp, .caller = caller });
	meter_end(&self.meter, start);
}

#ifdef __x86_64__
static const uint64_t *gather_registers(struct hook_frame *frame)
{
	uint64_t *registers = frame->registers;

	registers[0] = frame->rax;
	registers[2] = frame->rdx;
	registers[REGISTER_SP] = (uintptr_t)&frame->top;
	registers[10] = frame->r10;
	registers[11] = frame->r11;
	return registers;
}

static void find_jump(const struct hook_site *site, struct hook_frame *frame, struct call *call)
{
	call->jumps = true;
	call->target = site->target;
	if (site->jumps_anywhere)
		call->target_address = jump_target(&site->jump, gather_registers(frame));
}

static inline const struct hook_site *
site_of_thunk(struct thunk_data *data, const struct hook_frame *frame, enum hook_kind kind)
{
	uintptr_t function =
		kind >= HOOK_PORTABLE_ENTER ? frame->registers[REGISTER_FIRST_ARGUMENT] : 0;
	// ORDER(find_site:A), pairs with fill_cell:A.
	uint32_t word = atomic_load_explicit(&data->cell, memory_order_acquire);

	if (likely(word && word != CELL_OFF && (!function || function == data->operand) &&
		   self.writer))
		return data->site;

	uintptr_t address = thunk_resume_address((const uint8_t *)frame->return_address);

	// With another function than its own, the thunk is only a way to the portable hook.
	if (word && function && function != data->operand)
		return find_site(&(struct lookup){ { kind, .function = function }, address });
	return find_site(&(struct lookup){ { kind, address, function, data }, address });
}

// What a hook does by itself, for a thread or a clock with which it cannot. Return: whether it did.
static inline bool try_as_hook(const struct hook_site *site, uintptr_t sp)
{
	// ORDER(use_cell:A), pairs with fill_cell:A.
	uint32_t word = site->cell ? atomic_load_explicit(site->cell, memory_order_acquire) : 0;

	if ((int32_t)word <= 0 || word & RECORD_SPECIAL ||
	    !self_try_plain(record_make(word | function_bareness(site->function), (uint32_t)sp)))
		return false;
	if (!site->is_exit && unlikely(*site->cell != word))
		call_confirm(site->function);
	return true;
}

static inline void dispatch(_Atomic uint32_t *cell, struct hook_frame *frame, unsigned from)
{
	uintptr_t sp = (uintptr_t)&frame->top;
	enum hook_kind kind = from % FROM_THUNK;
	const struct hook_site *site;

	if (from >= FROM_RETURN_STUB) {
		if (from == FROM_RETURN_STUB + RETURN_TO_LIBRARY)
			values_return(sp, gather_registers(frame));
		call_return(sp, from != FROM_RETURN_STUB + RETURN_BARE);
		return;
	}
	if (from & FROM_THUNK)
		site = site_of_thunk((void *)cell, frame, kind);
	else
		site = find_site(
			&(struct lookup){ { kind, frame->return_address }, frame->return_address });
	if (!site || try_as_hook(site, sp))
		return;

	struct call call = { .sp = sp, .caller = frame->top, .sp_repeats = true };

	if (site->is_portable) {
		call.caller = frame->registers[REGISTER_SECOND_ARGUMENT];
		call.sp_repeats = false;
	} else if (site->pops_chain) {
		call.sp += sizeof(uintptr_t);
		call.caller = *(const uintptr_t *)call.sp;
	} else if (site->jumps) {
		find_jump(site, frame, &call);
	}
	// A portable hook runs when the registers have been put to other uses.
	if (unlikely(site->loads) && !site->is_portable)
		call.registers = gather_registers(frame);
	make_call(site, &call);
}

void hook_from_registers(_Atomic uint32_t *cell, struct hook_frame *frame, unsigned from)
{
	uint64_t start = meter_begin(&self.meter);

	dispatch(cell, frame, from);
	meter_end(&self.meter, start);
}
#endif
