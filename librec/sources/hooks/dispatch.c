// Code here runs with the upper halves of the program's vector registers live, so it calls nothing
// in libc. Whatever may do so goes through slowly().
#include "sources/hooks/dispatch.h"

#include "backend/backend.h"
#include "code/function.h"
#include "code/patch.h"
#include "common/clock/clock.h"
#include "emit/write.h"
#include "lifecycle/lifecycle.h"
#include "policy/subtree.h"
#include "recording/recording.h"
#include "recording/registry.h"
#include "sources/hooks/portable.h"
#include "sources/hooks/xsave.h"
#include "thread/guard.h"

// A stack pointer this little above another is on the same stack.
#define STACK_NEAR 2048

__thread struct hook_thread hook_thread;

_Static_assert(offsetof(struct hook_thread, idle_calls) == THREAD_IDLE_CALLS, "see hook.h");
_Static_assert(offsetof(struct hook_thread, deferred_sp) == THREAD_DEFERRED_SP, "see hook.h");
_Static_assert(offsetof(struct rec_thread_, skipping) == THREAD_SKIPPING, "see hook.h");
_Static_assert(CELL_ROOT &RECORD_QUIET && !(CELL_ASK & RECORD_QUIET), "see cell.h");

// An hook, and what is found out about it on the way.
struct call {
	const struct hook_call *hook;
	struct hook_site *hook_site;
	uint32_t site;
	uintptr_t target_address;
	struct function *target; // of a tail call
	void (*work)(struct call *call);
};

static void work_under_lock(void *argument)
{
	struct call *call = argument;
	struct guard guard;
	bool recording = lifecycle_settle() || hooks_are_needed();

	if (!guard_enter(&guard))
		return;

	uint64_t since = clock_now_ns();

	// In a child that no fork handler ran in, the lock may be held for ever. It records
	// nothing.
	if (recording)
		registry_lock();
	if (recording || registry_trylock()) {
		call->work(call);
		registry_unlock();
	}
	guard_exit(&guard);
	probe_note_wait(since);
}

// Does nothing if the library itself has called the traced function.
static void slowly(struct call *call, void (*work)(struct call *call))
{
	call->work = work;
	arch_call_saved(work_under_lock, call);
}

static void get_hook_site(struct call *call)
{
	const struct hook_call *hook = call->hook;

	if (hooks_are_needed())
		call->hook_site = hook_site_get(hook->address, hook->part, hook->is_exit);
}

static void get_site(struct call *call)
{
	call->site = function_get_site(call->hook_site->function, call->hook->caller);
}

static void get_target(struct call *call)
{
	call->target = function_get_target(call->target_address);
}

static void begin_tail_target(struct call *call)
{
	function_begin_tail_target(call->target);
}

static void end_tail_target(struct call *call)
{
	function_end_tail_target(call->hook_site->function);
}

// Patches the call that returns to @address in @module, if it is one of a hook.
static void patch_if_hook(const struct module *module, uintptr_t address, const void *owner)
{
	struct call_switch call;

	if (!module->pinned || !arch_call_before(module, address, &call) || !call.target)
		return;
	if (call.target == module->hooks[0] || call.target == module->hooks[1] ||
	    portable_is_hook(call.target))
		patch_call(module, &call, owner);
}

static void patch_idle_call(struct call *call)
{
	const struct hook_call *hook = call->hook;
	const struct hook_site *hook_site = hook->cell ? hook_site_find(hook->cell) : NULL;
	struct module *module = module_get(hook->return_address - 1);

	if (!hooks_are_needed())
		hooks_awake = false;
	if (!module || !patch_possible())
		return;
	if (!hooks_awake) {
		patch_if_hook(module, hook->return_address, NULL);
		return;
	}
	if (!hook_site || *hook->cell != CELL_OFF || module != hook_site->function->module)
		return;
	// One call of a portable hook may serve several inlined functions. A tail target wants its
	// exits back.
	if (hook->registers || function_holds(hook_site->function, hook->return_address - 1))
		patch_if_hook(module, hook->return_address,
			      hook_site->is_exit ? hook_site->function : NULL);
}

static void record_slowly(void *record)
{
	probe_record(*(const uint64_t *)record);
}

static void store(uint32_t site, uint32_t flags, uintptr_t sp)
{
	uint64_t record = record_make(record_word(site, flags), (uint32_t)sp);

	if (!probe_try(record))
		arch_call_saved(record_slowly, &record);
}

void hook_take_back(uint64_t enter)
{
	store(record_site(enter), RECORD_FUNCTION | RECORD_EXIT | RECORD_QUIET, record_key(enter));
}

static void set_deferred_count(struct hook_thread *thread, uint32_t count)
{
	atomic_signal_fence(memory_order_seq_cst);
	thread->deferred_count = count;
	atomic_signal_fence(memory_order_seq_cst);
	thread->deferred_sp = count ? thread->deferred[count - 1].sp : 0;
}

// A signal handler may do the same meanwhile, and only one of the two gets the tail target.
static void drop_last_deferred(struct hook_thread *thread, uint32_t count)
{
	struct function *tail_target =
		atomic_exchange(&thread->deferred[count - 1].tail_target, NULL);

	set_deferred_count(thread, count - 1);
	if (tail_target)
		tail_target->held_exits--;
}

static bool defer_exit(uint32_t site, uintptr_t sp, struct function *tail_target)
{
	struct hook_thread *thread = &hook_thread;
	uint32_t count = thread->deferred_count;

	// A change of rules can leave exits here whose frames are long gone.
	for (; count && sp - thread->deferred[count - 1].sp < STACK_NEAR; count--)
		drop_last_deferred(thread, count);
	if (count == DEFERRED_MAX)
		return false;
	// Stored twice: a signal handler may use the slot before the count claims it.
	thread->deferred[count] = (struct deferred_exit){ sp, site };
	set_deferred_count(thread, count + 1);
	thread->deferred[count] = (struct deferred_exit){ sp, site, tail_target };
	thread->deferred_sp = sp;
	return true;
}

// Return: the site whose exit was deferred at @sp, or 0. Later ones were left by a jump.
static uint32_t take_deferred_exit(uintptr_t sp)
{
	struct hook_thread *thread = &hook_thread;
	uint32_t count = thread->deferred_count, found = count;

	while (found && thread->deferred[found - 1].sp != sp)
		found--;
	if (!found)
		return 0;

	uint32_t site = thread->deferred[found - 1].site;

	for (; count >= found; count--)
		drop_last_deferred(thread, count);
	return site;
}

bool hooks_are_needed(void)
{
	return gate_load() || recording_get() || backend_is_on();
}

void hook_unwind(uintptr_t low, uintptr_t high)
{
	struct hook_thread *thread = &hook_thread;

	while (thread->deferred_count && thread->deferred_sp >= low && thread->deferred_sp < high)
		drop_last_deferred(thread, thread->deferred_count);
	subtree_unwind(low, high);
}

static uint32_t site_of(struct call *call)
{
	if (!function_find_site(call->hook_site->function, call->hook->caller, &call->site))
		slowly(call, get_site);
	return call->site;
}

static bool will_be_recorded(const struct function *function)
{
	return !function->silent && subtree_shows(function->verdict);
}

static void take_enter(struct call *call)
{
	const struct function *function = call->hook_site->function;
	uintptr_t sp = call->hook->sp;

	// If the rules change in between, no exit may come to end the subtree.
	if (function_is_root(function) && subtree_enter(function->verdict, function->site, sp) &&
	    !function_is_root(function))
		subtree_return(sp);
	if (!will_be_recorded(function))
		return;
	// It was hidden a moment ago, when its caller jumped to it.
	uint32_t jumper = hook_thread.deferred_sp == sp ? take_deferred_exit(sp) : 0;

	if (jumper)
		store(jumper, RECORD_TAIL, sp);
	store(site_of(call), RECORD_FUNCTION, sp);
	// The store may have waited for the flusher, which meanwhile saw no open call and went on.
	if (!function_is_on(function))
		hook_take_back(record_make(record_word(call->site, RECORD_FUNCTION), (uint32_t)sp));
}

static void find_target(struct call *call)
{
	call->target = call->hook_site->target;
	if (!call->hook_site->jumps_anywhere)
		return;
	call->target_address = jump_target(&call->hook_site->jump, call->hook->registers);
	if (!function_find_target(call->target_address, &call->target))
		slowly(call, get_target);
}

// Return: whether the target will have its enter recorded, right after the tail call of @site.
static bool record_tail_call(struct call *call, uint32_t site)
{
	if (!will_be_recorded(call->target))
		return false;
	if (site)
		store(site, RECORD_TAIL, call->hook->sp);
	return function_is_on(call->target); // as in take_enter()
}

// The target of a tail call takes over the stack frame, and with it the duty to end @site, unless
// that is 0, and any subtree that began there. Return: false if it cannot.
static bool hand_over(struct call *call, uint32_t site)
{
	struct function *target = call->target;

	if (record_tail_call(call, site))
		return true;
	// ORDER(hand_over:A), pairs with function_end_tail_target:A.
	target->held_exits++;
	// Relaxed: it only says when a tail target is worth ending.
	atomic_store_explicit(&target->idle_checks, 0, memory_order_relaxed);
	if (!target->tail_target_ready)
		slowly(call, begin_tail_target);

	// Asked again, since that may have waited for the rules to change.
	bool recorded = record_tail_call(call, site);
	bool deferred = !recorded && defer_exit(site, call->hook->sp, target);

	if (!deferred)
		target->held_exits--;
	return recorded || deferred;
}

static void check_idle_tail_target(struct call *call)
{
	struct function *function = call->hook_site->function;

	hook_thread.idle_calls = 0;
	if (++function->idle_checks < IDLE_CHECKS_PER_TAIL_TARGET)
		return;
	function->idle_checks = 0;
	if (!function->held_exits)
		slowly(call, end_tail_target);
}

static void take_exit(struct call *call)
{
	const struct function *function = call->hook_site->function;
	uintptr_t sp = call->hook->sp;
	uint32_t site = take_deferred_exit(sp);
	// In this order: a function is draining before its verdict changes.
	bool recorded = will_be_recorded(function), draining = function->draining;
	uint32_t quiet = site || draining ? RECORD_QUIET : 0;

	if (!site && (recorded || draining))
		site = site_of(call);
	if (site || subtree_began_at(sp))
		find_target(call);
	if (call->target && hand_over(call, site))
		return;
	if (site)
		store(site, RECORD_FUNCTION | RECORD_EXIT | quiet, sp);
	if (call->hook->registers)
		subtree_return(sp);
	else
		subtree_exit(function->site, sp);
}

void hook_dispatch(struct hook_call *hook)
{
	// ORDER(hook_dispatch:A), pairs with fill_cell:A.
	uint32_t word = hook->cell ? atomic_load_explicit(hook->cell, memory_order_acquire) : 0;
	struct call call = { .hook = hook };

	if (word == CELL_OFF || !hooks_are_needed()) {
		hook_thread.idle_calls = 0;
		if (patch_possible() || (hooks_awake && word != CELL_OFF))
			slowly(&call, patch_idle_call);
		return;
	}
	if (word)
		call.hook_site = hook_site_find(hook->cell);
	else
		slowly(&call, get_hook_site);
	if (call.hook_site && call.hook_site->pops_chain) {
		hook->sp += sizeof(uintptr_t);
		hook->caller = *(const uintptr_t *)hook->sp;
	}
	if (call.hook_site && hook->is_exit)
		take_exit(&call);
	else if (call.hook_site)
		take_enter(&call);
	if (call.hook_site && word == CELL_TAIL_TARGET &&
	    hook_thread.idle_calls >= IDLE_CALLS_PER_PATCH)
		check_idle_tail_target(&call);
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
