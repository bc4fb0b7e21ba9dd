#include "emit/call.h"

#include "code/hook_site.h"
#include "code/jump.h"
#include "emit/deferred.h"
#include "emit/emit.h"
#include "emit/put.h"
#include "lifecycle/lifecycle.h"
#include "policy/context.h"
#include "policy/spans.h"
#include "policy/subtree.h"
#include "recording/registry.h"
#include "thread/guard.h"
#include "thread/xsave.h"

struct admission call_admit_span(uint32_t site, uintptr_t sp)
{
	if (!site || (rec_thread_.skipping && subtree_is_skipped()))
		return (struct admission){ 0 };

	struct verdict verdict = spans_verdict(site);
	bool is_root = (verdict.root || verdict.samples) && emit_prepare() &&
		       subtree_enter(verdict, site, sp, true);

	return (struct admission){ site, is_root, subtree_shows(verdict) };
}

rec_span_t call_enter_span(struct admission admission)
{
	uint32_t word = record_word(admission.site, 0);
	uint64_t record = admission.shows ? emit_record(word) : 0;

	if (admission.is_root)
		record = (record ? record : record_make(word, SPAN_UNRECORDED)) | REC_OUT_OF_LINE_;
	return (rec_span_t){ record };
}

void call_exit_span(rec_span_t span)
{
	uint64_t record = span_record(span);

	if (record)
		emit_record(record + RECORD_EXIT);
	if (span.bits == REC_OFF_) {
		sample_set(SAMPLE_OUTSIDE);
	} else if (span.bits & REC_OUT_OF_LINE_ && !record_kind(span.bits)) {
		context_pop(record);
		subtree_exit(record_site(span.bits & ~(uint64_t)REC_OUT_OF_LINE_), 0);
	}
}

struct job {
	void (*work)(void *argument);
	void *argument;
};

static void run_locked(void *argument)
{
	const struct job *job = argument;
	bool active = lifecycle_settle() || emit_is_active();
	struct guard guard;

	if (!guard_enter(&guard))
		return;

	uint64_t since = clock_now_ns();

	// In a child that no fork handler ran in, the lock may be held for ever. It records
	// nothing.
	if (active)
		registry_lock();
	if (active || registry_trylock()) {
		job->work(job->argument);
		registry_unlock();
	}

	uint64_t took = clock_now_ns() - since;

	guard_exit(&guard);
	if (took >= NOTABLE_WAIT_NS)
		put_wait(took);
}

void call_locked(void (*work)(void *argument), void *argument)
{
	arch_call_saved(run_locked, &(struct job){ work, argument });
}

static void prepare(void *unused)
{
	(void)unused;
	emit_prepare();
}

// Subtrees and deferred exits need one.
static bool has_flow(void)
{
	if (unlikely(!self_has_flow()))
		arch_call_saved(prepare, NULL);
	return self_has_flow();
}

static void record_slowly(void *record)
{
	emit_record(*(const uint64_t *)record);
}

static void store(uint32_t site, uint32_t flags, uintptr_t sp)
{
	uint64_t record = record_make(record_word(site, flags), (uint32_t)sp), draft[2];

	if (!self_try_write(record, draft, 0))
		arch_call_saved(record_slowly, &record);
}

void call_take_back(uint64_t enter)
{
	store(record_site(enter), RECORD_FUNCTION | RECORD_EXIT | RECORD_QUIET, record_key(enter));
}

void call_land(uint64_t landing, uintptr_t low, uintptr_t high)
{
	deferred_unwind(low, high);
	subtree_unwind(low, high);
	emit_record(landing);
}

static void get_site(void *argument)
{
	const struct call *call = argument;

	function_get_site(call->function, call->caller);
}

static uint32_t site_of(struct call *call)
{
	uint32_t site;

	if (likely(function_find_site(call->function, call->caller, &site)))
		return site;
	call_locked(get_site, call);
	function_find_site(call->function, call->caller, &site);
	return site;
}

static bool will_be_recorded(const struct function *function)
{
	return !function->forced_off && subtree_shows(function->verdict);
}

void call_enter(struct call *call)
{
	const struct function *function = call->function;
	uintptr_t sp = call->sp;

	// If the rules change in between, no exit may come to end the subtree.
	if (function_is_root(function) && has_flow() &&
	    subtree_enter(function->verdict, function->site, sp, false) &&
	    !function_is_root(function))
		subtree_return(sp);
	if (!will_be_recorded(function))
		return;

	// It was hidden a moment ago, when its caller jumped to it.
	uint32_t jumper = self.deferred_sp == sp ? deferred_take(sp) : 0;

	if (jumper)
		store(jumper, RECORD_TAIL, sp);

	uint32_t site = site_of(call);

	store(site, RECORD_FUNCTION, sp);
	// The store may have waited for the flusher, which meanwhile saw no open call and went on.
	if (!function_is_on(function))
		call_take_back(record_make(record_word(site, RECORD_FUNCTION), (uint32_t)sp));
}

static void get_target(void *argument)
{
	struct call *call = argument;

	call->target = jump_get_target(call->target_address);
}

static void begin_tail_target(void *function)
{
	function_begin_tail_target(function);
}

// Return: whether the target will have its enter recorded, right after the tail call of @site.
static bool record_tail_call(const struct call *call, uint32_t site)
{
	if (!will_be_recorded(call->target))
		return false;
	if (site)
		store(site, RECORD_TAIL, call->sp);
	return function_is_on(call->target); // as in call_enter()
}

// The target of a tail call takes over the stack frame, and with it the duty to end @site, unless
// that is 0, and any subtree that began there. Return: false if it cannot.
static bool hand_over(struct call *call, uint32_t site)
{
	if (call->target_address && !jump_find_target(call->target_address, &call->target))
		call_locked(get_target, call);

	struct function *target = call->target;

	if (!target || record_tail_call(call, site))
		return target;
	// ORDER(hand_over:A), pairs with function_end_tail_target:A.
	target->held_exits++;
	// Relaxed: it only says when a tail target is worth ending.
	atomic_store_explicit(&target->idle_checks, 0, memory_order_relaxed);
	if (!target->tail_target_ready)
		call_locked(begin_tail_target, target);

	// Asked again, since that may have waited for the rules to change.
	bool recorded = record_tail_call(call, site);
	bool deferred = !recorded && has_flow() && deferred_add(site, call->sp, target);

	if (!deferred)
		target->held_exits--;
	return recorded || deferred;
}

void call_exit(struct call *call)
{
	const struct function *function = call->function;
	uintptr_t sp = call->sp;
	uint32_t site = self.deferred_sp ? deferred_take(sp) : 0;
	// In this order: a function is draining before its verdict changes.
	bool recorded = will_be_recorded(function), draining = function->draining;
	uint32_t quiet = site || draining ? RECORD_QUIET : 0;

	if (!site && (recorded || draining))
		site = site_of(call);
	if ((call->target || call->target_address) && (site || subtree_began_at(sp)) &&
	    hand_over(call, site))
		return;
	if (site)
		store(site, RECORD_FUNCTION | RECORD_EXIT | quiet, sp);
	if (call->sp_repeats)
		subtree_return(sp);
	else
		subtree_exit(function->site, sp);
}
