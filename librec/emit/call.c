#include "emit/call.h"

#include "backend/backend.h"
#include "code/detour.h"
#include "code/jump.h"
#include "code/return_stub.h"
#include "control/apply.h"
#include "emit/always_timed.h"
#include "emit/emit.h"
#include "emit/put.h"
#include "emit/values.h"
#include "lifecycle/lifecycle.h"
#include "patch/hook_site.h"
#include "policy/context.h"
#include "policy/spans.h"
#include "policy/subtree.h"
#include "recording/registry.h"
#include "thread/guard.h"
#include "thread/xsave.h"

static void prepare(void *unused)
{
	(void)unused;
	emit_prepare();
}

// Subtrees need one.
static bool has_flow(void)
{
	if (unlikely(!self_has_flow()))
		arch_call_saved(prepare, NULL);
	return self_has_flow();
}

// An attach may have put the thread inside a subtree, which is noted in a flow that waits for it.
static inline void take_reserved_flow(void)
{
	if (unlikely(self.view != VIEW_OUTSIDE))
		has_flow();
}

struct admission call_admit_span(uint32_t site, uintptr_t sp)
{
	take_reserved_flow();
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

	meter_cancel(&self.meter);
	// In a child that no fork handler ran in, the lock may be held for ever. It records
	// nothing.
	if (active)
		registry_lock();
	if (active || registry_trylock()) {
		job->work(job->argument);
		always_timed_check();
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

static void record_slowly(void *record)
{
	// What follows a wait, or a change of segment, is worth its time.
	emit_record(*(const uint64_t *)record & ~(uint64_t)RECORD_BARE);
}

static inline __attribute__((always_inline)) void store(uint32_t site, uint32_t flags, uintptr_t sp)
{
	uint64_t record = record_make(record_word(site, flags), (uint32_t)sp), draft[2];

	if (unlikely(!self_try_write(record, draft, 0)))
		arch_call_saved(record_slowly, &(uint64_t){ record });
}

void call_land(uint64_t landing, uintptr_t low, uintptr_t high)
{
	subtree_unwind(low, high);
	emit_record(landing);
}

static void get_site(void *argument)
{
	const struct call *call = argument;

	function_get_site(call->function, call->caller);
}

static __attribute__((noinline)) uint32_t site_by_caller(struct call *call)
{
	uint32_t site;

	call->caller = return_stub_resolve(call->caller);
	if (likely(function_find_site(call->function, call->caller, &site)))
		return site;
	call_locked(get_site, call);
	function_find_site(call->function, call->caller, &site);
	return site;
}

static inline uint32_t site_of(struct call *call)
{
	return unlikely(sites_by_caller) ? site_by_caller(call) : call->function->site;
}

static inline bool will_be_recorded(const struct function *function)
{
	return !function->forced_off && subtree_shows(function->verdict);
}

static void drain(void *function)
{
	if (control_is_running())
		function_drain(function);
}

void call_confirm(struct function *function)
{
	if (function && !will_be_recorded(function))
		call_locked(drain, function);
}

void call_enter(struct call *call)
{
	const struct function *function = call->function;
	uintptr_t sp = call->sp;

	take_reserved_flow();
	// If the rules change in between, no exit may come to end the subtree.
	if (function_is_root(function) && has_flow() &&
	    subtree_enter(function->verdict, function->site, sp, false) &&
	    !function_is_root(function))
		subtree_return(sp);
	if (!will_be_recorded(function))
		return;

	uint32_t site = site_of(call);

	store(site, RECORD_FUNCTION | function_bareness(function), sp);
	if (unlikely(call->loads))
		values_record(&(struct call_values){ call->loads, site, sp }, call->registers);
	if (unlikely(!will_be_recorded(function)))
		call_confirm(call->function);
}

static void get_target(void *argument)
{
	struct call *call = argument;

	call->target = jump_get_target(call->target_address);
}

// A function that jumps to a switch of tasks began in another flow than this one.
static bool may_end_subtree(const struct call *call)
{
	return subtree_began_at(call->sp) || (tasks_have_run && function_is_root(call->function));
}

// Whether sampling has yet to choose, at its enter, if a call of @function is recorded.
static bool awaits_sampling(const struct function *function)
{
	return function->verdict.samples && sample_get() == SAMPLE_OUTSIDE;
}

// The target of a tail call takes over the stack frame, and with it the duty to end @site, unless
// that is 0, and any subtree that began there. Return: false if it cannot.
static __attribute__((noinline)) bool hand_over(struct call *call, uint32_t site)
{
	uint64_t epoch = jump_epoch;

	if (call->target_address && !(call->target = jump_find_target(call->target_address)))
		call_locked(get_target, call);
	if (call->target_address && call->target)
		cells_note_jump(call->target_address, call->target, epoch);

	const struct function *target = call->target ? call->target : &untraced_code;
	bool has_hooks =
		jump_is_traced(target) && will_be_recorded(target) && !awaits_sampling(target);
	uint32_t bare = jumps_are_bare ? RECORD_BARE : 0;
	unsigned kind = may_end_subtree(call)       ? RETURN_TO_LIBRARY
			: call->function->unstamped ? RETURN_BARE
						    : RETURN_STAMPED;

	struct call_values results = { call->loads, site, call->sp };

	// A recorded target ends this call together with its own, before any stub is reached.
	if (call->loads && has_hooks)
		values_remark(&results, "(tail call)");
	else if (call->loads)
		kind = RETURN_TO_LIBRARY;
	// Only a stub is sure to come at the end of a chain, which a subtree must wait for. And
	// only it has the time of that, if the target is unstamped.
	if (has_hooks && kind <= (target->unstamped ? RETURN_BARE : RETURN_STAMPED)) {
		store(site, RECORD_TAIL | bare, call->sp);
		// As in call_confirm().
		if (will_be_recorded(target))
			return true;
		site = 0;
	}
	if (target == &symbol_lookup)
		return false;
	if (target == &library_loader || !return_stub_install((uintptr_t *)call->sp, kind)) {
		recording_omit(OMITTED_TAIL_RETURNS, 1);
		return false;
	}
	if (call->loads && !has_hooks)
		values_await(&results);
	if (site)
		store(site, RECORD_AWAY | bare, call->sp);
	return true;
}

void call_exit(struct call *call)
{
	take_reserved_flow();

	const struct function *function = call->function;
	uintptr_t sp = call->sp;
	// In this order: a function is draining before its verdict changes.
	bool recorded = will_be_recorded(function);
	// Either way, its enter may have been judged otherwise.
	bool unsure = function->draining || (sp >= self.view_sp && !function->forced_off);
	uint32_t site = recorded || unsure ? site_of(call) : 0;

	if (!recorded)
		call->loads = NULL;
	if (unlikely(call->loads) && !call->jumps)
		values_record(&(struct call_values){ call->loads, site, sp }, call->registers);
	if (call->jumps && (site || may_end_subtree(call)) && hand_over(call, site))
		return;
	if (site)
		store(site,
		      RECORD_FUNCTION | RECORD_EXIT | (unsure ? RECORD_QUIET : 0) |
			      function_bareness(function),
		      sp);
	if (call->sp_repeats)
		subtree_return(sp);
	else
		subtree_exit(function->site, sp);
}

void call_return(uintptr_t sp, bool stamps)
{
	store(0, RECORD_RETURN | (stamps ? 0 : RECORD_BARE), sp);
	subtree_return(sp);
}

void call_return_from_switch(uintptr_t caller_sp)
{
#ifdef __x86_64__
	uintptr_t sp = caller_sp - sizeof(uintptr_t);

	if (!functions_have_run)
		return;
	if (backend_is_on() || producer_has_begun(flow_producer(self.flow)))
		call_return(sp, !jumps_are_bare);
	else
		subtree_return(sp);
#else
	(void)caller_sp; // with the portable hooks, no function jumps
#endif
}
