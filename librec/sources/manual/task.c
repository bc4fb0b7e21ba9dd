// A task is a flow that threads take turns to run: it has a ring, a stack, subtrees and contexts of
// its own. This file hands out the flows, and checks the program's handles.
//
// Ordering:
//	task_release:A  task_acquire:A   all that one thread did in a task, before the next goes on
#include "common/base/sparse.h"
#include "control/apply.h"
#include "emit/call.h"
#include "emit/emit.h"
#include "lifecycle/lifecycle.h"
#include "policy/context.h"
#include "policy/sample.h"
#include "policy/subtree.h"
#include "sources/manual/site.h"
#include "thread/guard.h"

// So many at one time get one of the RING_MAX rings. The events of any more are counted as lost.
#define TASK_MAX 30000
// A handle is how often its struct task has been used, and below that its index times two.
#define HANDLE(index, uses) ((uint64_t)(uses) << 32 | (index) << 1)

struct task {
	struct flow flow;
	_Atomic uint32_t next_free;
	uint32_t index, uses;
};

static struct sparse tasks;
static _Atomic uint32_t task_count;
// A stack: the top's index plus one, under a count of changes that tells two equal tops apart.
// The second holds those past the limit, which are taken only while the first is empty.
static _Atomic uint64_t free_tasks[2];

static uint64_t with_top(uint64_t stack, uint32_t top)
{
	return ((stack >> 32) + 1) << 32 | top;
}

static struct task *take_free(_Atomic uint64_t *free)
{
	// ORDER(task_acquire:A), pairs with task_release:A.
	for (uint64_t stack = atomic_load(free); (uint32_t)stack;) {
		struct task *task = sparse_find(&tasks, (uint32_t)stack - 1, sizeof(*task));

		if (atomic_compare_exchange_weak(free, &stack, with_top(stack, task->next_free)))
			return task;
	}
	return NULL;
}

static struct task *task_take(void)
{
	struct task *task = take_free(&free_tasks[0]);
	struct guard guard;

	if (task || (task = take_free(&free_tasks[1])))
		return task;

	uint32_t count = atomic_load(&task_count);

	do {
		task = sparse_find(&tasks, count, sizeof(*task));
		if (!task && count < INT32_MAX && guard_enter(&guard)) {
			task = sparse_get(&tasks, count, sizeof(*task));
			guard_exit(&guard);
		}
	} while (task && !atomic_compare_exchange_weak(&task_count, &count, count + 1));
	if (task)
		task->index = count;
	return task;
}

static void task_give_back(struct task *task)
{
	_Atomic uint64_t *free = &free_tasks[task->flow.is_past_limit];
	uint64_t stack = atomic_load(free);

	// ORDER(task_release:A), pairs with task_acquire:A.
	do
		atomic_store(&task->next_free, (uint32_t)stack);
	while (!atomic_compare_exchange_weak(free, &stack, with_top(stack, task->index + 1)));
}

// A task that begins in a pause will need its own stack afterwards.
static bool may_begin(void)
{
	return (lifecycle_settle() || control_is_running()) && !self.inside && !self.switching &&
	       !self.vforking && emit_prepare();
}

static rec_task_t begin(uint32_t site, const char *name, uintptr_t sp)
{
	struct task *task = task_take();

	if (!task) {
		recording_omit(OMITTED_NO_RING, 2);
		return REC_NO_TASK_;
	}

	struct flow *flow = &task->flow;
	struct context context = context_get();

	task->uses = task->uses == UINT32_MAX ? 1 : task->uses + 1;
	flow_reset(flow);
	flow->is_past_limit = task->index >= TASK_MAX;
	flow->site = site;
	flow->sample = context.sample;
	memcpy(flow->contexts.trace, context.trace, sizeof(context.trace));
	flow->contexts.is_random = context.is_random;
	subtree_inherit(flow);
	text_copy(flow->name, sizeof(flow->name), text_clip(text_of(name), sizeof(flow->name) - 1));
	flow->named = true;
	atomic_store(&flow->handle, HANDLE(task->index, task->uses) | TASK_RUNNING);

	// Sampling chooses inside the task, and the link is made outside.
	self_enter_task(flow);

	struct admission admission = call_admit_span(site, sp);

	flow->sampled_out = sample_is_skipping();
	self_leave_task();
	emit_destination()->resume(flow, true);
	return (rec_task_t){ call_enter_span(admission), HANDLE(task->index, task->uses) };
}

rec_task_t rec_task_begin_(uint64_t *site, const char *where, const char *function)
{
	struct literal literal = { site, where, function };

	if (!may_begin())
		return REC_NO_TASK_;
	return begin(site_of_literal(literal, SITE_SPAN, REC_INFO, false),
		     literal_name(literal).data, CALLER_SP());
}

rec_task_t rec_task_begin_named(const char *name)
{
	if (!may_begin())
		return REC_NO_TASK_;
	return begin(site_of_name(name, SITE_SPAN, REC_INFO, false), name ? name : "(null)",
		     CALLER_SP());
}

// Whether the calling thread is running the task, and no other inside it.
static bool is_running(rec_task_t handle, const char *misuse)
{
	if (!handle.bits || self.inside || self.switching)
		return false;
	if (self.flow->handle == (handle.bits | TASK_RUNNING))
		return true;
	emit_misuse(misuse);
	return false;
}

// Return: false if the task is not suspended.
static bool try_resume(rec_task_t handle)
{
	uint64_t expected = handle.bits & ~(uint64_t)TASK_RUNNING;
	struct task *task = sparse_find(&tasks, (uint32_t)handle.bits >> 1, sizeof(*task));

	if (!handle.bits || self.inside || self.switching || !emit_prepare())
		return true;
	// ORDER(task_acquire:A), pairs with task_release:A.
	if (!task || !(expected >> 32) ||
	    !atomic_compare_exchange_strong(&task->flow.handle, &expected, expected | TASK_RUNNING))
		return false;
	emit_destination()->resume(&task->flow, false);
	return true;
}

void rec_task_resume(rec_task_t handle)
{
	if (!try_resume(handle))
		emit_misuse("a task was resumed while it was running, or after its end");
	else if (handle.bits)
		call_return_from_switch(CALLER_SP());
}

void rec_task_suspend(rec_task_t handle)
{
	if (!is_running(handle, "a task was suspended where it was not running"))
		return;
	emit_suspend(false);
	call_return_from_switch(CALLER_SP());
}

void rec_task_end(rec_task_t handle)
{
	try_resume(handle);
	if (!is_running(handle, "a task was ended twice, or while it ran elsewhere"))
		return;

	struct task *task = (struct task *)self.flow;

	call_exit_span(handle.span);
	emit_suspend(true);
	task_give_back(task);
	call_return_from_switch(CALLER_SP());
}
