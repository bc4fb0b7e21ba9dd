#include "sources/manual/task.h"

#include <errno.h>

#include "control/apply.h"
#include "emit/thread.h"
#include "emit/write.h"
#include "lifecycle/lifecycle.h"
#include "recording/recording.h"
#include "sources/manual/link.h"
#include "sources/manual/mark.h"
#include "sources/manual/site.h"
#include "sources/manual/span.h"
#include "thread/self.h"

// A handle is how often its struct task has been used, and below that its index times two.
#define TASK_RUNNING 1
#define HANDLE(index, uses) ((uint64_t)(uses) << 32 | (index) << 1)

static struct task *_Atomic tasks;
static _Atomic uint32_t task_count;
// A stack: the top's index plus one, under a count of changes that tells two equal tops apart.
static _Atomic uint64_t free_tasks;

static struct task *all_tasks(void)
{
	struct task *all = atomic_load(&tasks), *expected = NULL;
	int saved_errno = errno;

	if (all || !(all = pages_alloc(TASK_MAX * sizeof(*all))) ||
	    atomic_compare_exchange_strong(&tasks, &expected, all)) {
		errno = saved_errno;
		return all;
	}
	pages_free(all, TASK_MAX * sizeof(*all));
	return expected;
}

static uint64_t with_top(uint64_t stack, uint32_t top)
{
	return ((stack >> 32) + 1) << 32 | top;
}

static struct task *task_take(void)
{
	struct task *all = all_tasks();
	// ORDER(task_acquire:A), pairs with task_release:A.
	uint64_t stack = atomic_load(&free_tasks);
	uint32_t count = atomic_load(&task_count);

	while ((uint32_t)stack) {
		struct task *top = &all[(uint32_t)stack - 1];

		if (atomic_compare_exchange_weak(&free_tasks, &stack,
						 with_top(stack, top->next_free)))
			return top;
	}
	while (all && count < TASK_MAX)
		if (atomic_compare_exchange_weak(&task_count, &count, count + 1))
			return &all[count];
	return NULL;
}

static void task_give_back(struct task *task)
{
	uint64_t stack = atomic_load(&free_tasks);

	atomic_store(&task->state, 0);
	// ORDER(task_release:A), pairs with task_acquire:A.
	do
		atomic_store(&task->next_free, (uint32_t)stack);
	while (!atomic_compare_exchange_weak(&free_tasks, &stack,
					     with_top(stack, (uint32_t)(task - tasks) + 1)));
}

// A lane that a fork has wiped may be somebody else's by now.
static struct lane *own_lane(const struct task *task)
{
	return task->lane && task->lane->task == task ? task->lane : NULL;
}

// Half-way, the thread is neither itself nor the task, so a signal handler's records are counted as
// lost.
static void exchange(struct task *task, struct task *next, struct lane *lane)
{
	self.switching = true;
	self_aim_probes();
	task->lane = self.lane;
	task->outer = self.task;
	self.lane = lane;
	self.task = next;
	subtree_exchange(&task->subtrees);
	context_exchange(&task->contexts);
	backend_exchange(&task->stack);

	struct overrun unseen = self.unseen;

	self.unseen = task->unseen;
	task->unseen = unseen;
	atomic_signal_fence(memory_order_seq_cst);
	self.switching = false;
	self_aim_probes();
}

static void step_in(struct task *task)
{
	if (!self.attached)
		thread_attach();
	exchange(task, task, own_lane(task));
}

static void step_out(struct task *task)
{
	exchange(task, task->outer, task->lane);
}

// Whether the trace knows the task that has @lane, which may be NULL.
static bool has_begun(const struct lane *lane)
{
	return lane && lane->begun;
}

// In a pause, only tasks that are in the trace already say where they run: their spans may exit.
static void resume(struct task *task, uint64_t link)
{
	task->announced = has_begun(own_lane(task)) ||
			  (!task->sampled_out && (backend_is_on() || lifecycle_settle()));

	uint64_t thread = task->announced ? thread_number() : 0;

	step_in(task);
	if (link)
		mark_numbers(MARK_LINK, 0, &link, 1);
	if (task->announced && backend_is_on())
		backend_switch(true);
	else if (task->announced)
		mark_numbers(MARK_RESUME, 0, &thread, 1);
}

static void suspend(struct task *task, enum mark_kind kind)
{
	if (task->announced && backend_is_on())
		backend_switch(false);
	else if (task->announced || has_begun(self.lane))
		mark_numbers(kind, 0, NULL, 0);
	step_out(task);
}

static void release(struct task *task)
{
	// ORDER(task_release:A), pairs with task_acquire:A.
	atomic_store_explicit(&task->state, task->state & ~(uint64_t)TASK_RUNNING,
			      memory_order_release);
}

// A task that begins in a pause will need its own stack afterwards.
static bool may_begin(void)
{
	return (lifecycle_settle() || control_is_running()) && !self.inside && !self.switching &&
	       !self.vforking;
}

static rec_task_t begin(uint32_t site, const char *name, uintptr_t sp)
{
	struct task *task = task_take();

	if (!task) {
		mark_misuse("more than 30000 tasks were alive at once");
		return REC_NO_TASK_;
	}
	task->uses = task->uses == UINT32_MAX ? 1 : task->uses + 1;
	task->unseen = (struct overrun){ 0 };
	// A back end hears of a task's switches even if its span is hidden.
	backend_begin_task(&task->stack, site || !backend_is_on()
						 ? site
						 : site_of_name(name, SITE_SPAN, REC_INFO, true));
	task->contexts = (struct contexts){ .now = context_get() };
	subtree_inherit(&task->subtrees);
	text_copy(task->name, sizeof(task->name), text_clip(text_of(name), sizeof(task->name) - 1));
	atomic_store(&task->state, HANDLE((uint32_t)(task - tasks), task->uses) | TASK_RUNNING);

	if (own_lane(task))
		lane_hand_over(task->lane);

	// Sampling chooses inside the task, and the link is made outside.
	step_in(task);

	struct admission admission = span_admit(site, sp);

	task->sampled_out = sample_is_skipping();
	step_out(task);
	resume(task, task->sampled_out ? 0 : link_make());
	return (rec_task_t){ span_begin(admission), task->state & ~(uint64_t)TASK_RUNNING };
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

// Return: the task, if the calling thread is running it and no other inside it.
static struct task *running(rec_task_t handle, const char *misuse)
{
	if (!handle.bits || self.inside || self.switching)
		return NULL;
	if (self.task && self.task->state == (handle.bits | TASK_RUNNING))
		return self.task;
	mark_misuse(misuse);
	return NULL;
}

// Return: false if the task is not suspended.
static bool try_resume(rec_task_t handle)
{
	uint32_t index = (uint32_t)handle.bits >> 1;
	uint64_t expected = handle.bits & ~(uint64_t)TASK_RUNNING;

	if (!handle.bits || self.inside || self.switching)
		return true;
	// ORDER(task_acquire:A), pairs with task_release:A.
	if (index >= atomic_load(&task_count) || !(expected >> 32) ||
	    !atomic_compare_exchange_strong(&tasks[index].state, &expected,
					    expected | TASK_RUNNING))
		return false;
	resume(&tasks[index], 0);
	return true;
}

void rec_task_resume(rec_task_t handle)
{
	if (!try_resume(handle))
		mark_misuse("a task was resumed while it was running, or after its end");
}

void rec_task_suspend(rec_task_t handle)
{
	struct task *task = running(handle, "a task was suspended where it was not running");

	if (!task)
		return;
	suspend(task, MARK_SUSPEND);
	release(task);
}

void rec_task_end(rec_task_t handle)
{
	try_resume(handle);

	struct task *task = running(handle, "a task was ended twice, or while it ran elsewhere");

	if (!task)
		return;
	span_exit(handle.span);
	backend_unwind();
	suspend(task, MARK_THREAD_END);
	task_give_back(task);
}

void tasks_suspend_all(void)
{
	for (struct task *task; (task = self.task);) {
		suspend(task, MARK_SUSPEND);
		release(task);
	}
}

bool tasks_forget_lanes(void)
{
	for (struct task *task = self.task; task; task = task->outer)
		task->lane = NULL;
	return task_count;
}
