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

_Static_assert(offsetof(struct hook_thread, idle_calls) == THREAD_IDLE_CALLS, "see event.h");
_Static_assert(offsetof(struct hook_thread, deferred_sp) == THREAD_DEFERRED_SP, "see event.h");
_Static_assert(offsetof(struct rec_thread_, skipping) == THREAD_SKIPPING, "see event.h");
_Static_assert(CELL_ROOT &RECORD_QUIET && !(CELL_ASK & RECORD_QUIET), "see cell.h");

// An event, and what is found out about it on the way.
struct call {
	const struct event *event;
	struct point *point;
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

static void get_point(struct call *call)
{
	const struct event *event = call->event;

	if (hooks_are_needed())
		call->point = point_get(event->address, event->part, event->is_exit);
}

static void get_site(struct call *call)
{
	call->site = function_get_site(call->point->function, call->event->caller);
}

static void get_target(struct call *call)
{
	call->target = function_get_target(call->target_address);
}

static void begin_relay(struct call *call)
{
	function_begin_relay(call->target);
}

static void end_relay(struct call *call)
{
	function_end_relay(call->point->function);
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
	const struct event *event = call->event;
	const struct point *point = event->cell ? point_find(event->cell) : NULL;
	struct module *module = module_get(event->return_address - 1);

	if (!hooks_are_needed())
		hooks_awake = false;
	if (!module || !patch_possible())
		return;
	if (!hooks_awake) {
		patch_if_hook(module, event->return_address, NULL);
		return;
	}
	if (!point || *event->cell != CELL_OFF || module != point->function->module)
		return;
	// One call of a portable hook may serve several inlined functions. A relay wants its exits
	// back.
	if (event->registers || function_holds(point->function, event->return_address - 1))
		patch_if_hook(module, event->return_address,
			      point->is_exit ? point->function : NULL);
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

void event_take_back(uint64_t enter)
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

// A signal handler may do the same meanwhile, and only one of the two gets the relay.
static void drop_last_deferred(struct hook_thread *thread, uint32_t count)
{
	struct function *relay = atomic_exchange(&thread->deferred[count - 1].relay, NULL);

	set_deferred_count(thread, count - 1);
	if (relay)
		relay->held_exits--;
}

static bool defer_exit(uint32_t site, uintptr_t sp, struct function *relay)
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
	thread->deferred[count] = (struct deferred_exit){ sp, site, relay };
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

void event_unwind(uintptr_t low, uintptr_t high)
{
	struct hook_thread *thread = &hook_thread;

	while (thread->deferred_count && thread->deferred_sp >= low && thread->deferred_sp < high)
		drop_last_deferred(thread, thread->deferred_count);
	subtree_unwind(low, high);
}

static uint32_t site_of(struct call *call)
{
	if (!function_find_site(call->point->function, call->event->caller, &call->site))
		slowly(call, get_site);
	return call->site;
}

static bool will_be_recorded(const struct function *function)
{
	return !function->silent && subtree_shows(function->verdict);
}

static void take_enter(struct call *call)
{
	const struct function *function = call->point->function;
	uintptr_t sp = call->event->sp;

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
		event_take_back(
			record_make(record_word(call->site, RECORD_FUNCTION), (uint32_t)sp));
}

static void find_target(struct call *call)
{
	call->target = call->point->target;
	if (!call->point->jumps_anywhere)
		return;
	call->target_address = jump_target(&call->point->jump, call->event->registers);
	if (!function_find_target(call->target_address, &call->target))
		slowly(call, get_target);
}

// Return: whether the target will have its enter recorded, right after the tail call of @site.
static bool record_tail_call(struct call *call, uint32_t site)
{
	if (!will_be_recorded(call->target))
		return false;
	if (site)
		store(site, RECORD_TAIL, call->event->sp);
	return function_is_on(call->target); // as in take_enter()
}

// The target of a tail call takes over the stack frame, and with it the duty to end @site, unless
// that is 0, and any subtree that began there. Return: false if it cannot.
static bool hand_over(struct call *call, uint32_t site)
{
	struct function *target = call->target;

	if (record_tail_call(call, site))
		return true;
	// ORDER(hand_over:A), pairs with function_end_relay:A.
	target->held_exits++;
	// Relaxed: it only says when a relay is worth ending.
	atomic_store_explicit(&target->idle_checks, 0, memory_order_relaxed);
	if (!target->relay_ready)
		slowly(call, begin_relay);

	// Asked again, since that may have waited for the rules to change.
	bool recorded = record_tail_call(call, site);
	bool deferred = !recorded && defer_exit(site, call->event->sp, target);

	if (!deferred)
		target->held_exits--;
	return recorded || deferred;
}

static void check_idle_relay(struct call *call)
{
	struct function *function = call->point->function;

	hook_thread.idle_calls = 0;
	if (++function->idle_checks < IDLE_CHECKS_PER_RELAY)
		return;
	function->idle_checks = 0;
	if (!function->held_exits)
		slowly(call, end_relay);
}

static void take_exit(struct call *call)
{
	const struct function *function = call->point->function;
	uintptr_t sp = call->event->sp;
	uint32_t site = take_deferred_exit(sp);
	// In this order: a function is closing before its verdict changes.
	bool recorded = will_be_recorded(function), closing = function->closing;
	uint32_t quiet = site || closing ? RECORD_QUIET : 0;

	if (!site && (recorded || closing))
		site = site_of(call);
	if (site || subtree_began_at(sp))
		find_target(call);
	if (call->target && hand_over(call, site))
		return;
	if (site)
		store(site, RECORD_FUNCTION | RECORD_EXIT | quiet, sp);
	if (call->event->registers)
		subtree_return(sp);
	else
		subtree_exit(function->site, sp);
}

void event_handle(struct event *event)
{
	// ORDER(event_handle:A), pairs with fill_cell:A.
	uint32_t word = event->cell ? atomic_load_explicit(event->cell, memory_order_acquire) : 0;
	struct call call = { .event = event };

	if (word == CELL_OFF || !hooks_are_needed()) {
		hook_thread.idle_calls = 0;
		if (patch_possible() || (hooks_awake && word != CELL_OFF))
			slowly(&call, patch_idle_call);
		return;
	}
	if (word)
		call.point = point_find(event->cell);
	else
		slowly(&call, get_point);
	if (call.point && call.point->pops_chain) {
		event->sp += sizeof(uintptr_t);
		event->caller = *(const uintptr_t *)event->sp;
	}
	if (call.point && event->is_exit)
		take_exit(&call);
	else if (call.point)
		take_enter(&call);
	if (call.point && word == CELL_RELAY && hook_thread.idle_calls >= IDLE_CALLS_PER_PATCH)
		check_idle_relay(&call);
}

void event_from_registers(_Atomic uint32_t *cell, const uint64_t *registers, bool is_exit)
{
	const uintptr_t *stack = (const uintptr_t *)registers[REGISTER_SP];

	event_handle(&(struct event){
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
