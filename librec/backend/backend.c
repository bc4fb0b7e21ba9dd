#include "backend/backend.h"

#include <errno.h>
#include <stdalign.h>

#include "backend/sites.h"
#include "common/encode/match.h"
#include "policy/sample.h"

// Goes with the struct open_frame at the same depth.
struct span {
	const struct rec_backend *backend; // that saw the enter, and so gets the exit
	struct rec_site *site;
	void *user;
	bool is_task;
};

// Inside one of these, the thread's probes do nothing.
struct visit {
	const struct rec_backend *backend;
	int saved_errno;
};

const struct rec_backend *_Atomic backend;

int backend_start(const struct rec_backend *given)
{
	if (!sized_struct_is_known(given, given->size, sizeof(*given)))
		return -EINVAL;

	// Never freed: a thread may be about to call it at any time.
	struct rec_backend *copy = pages_alloc(sizeof(*copy));

	if (!copy)
		return -ENOMEM;
	memcpy(copy, given, min_u64(given->size, sizeof(*copy)));
	backend_sites_clear();
	atomic_store(&backend, copy);
	return 0;
}

void backend_stop(void)
{
	atomic_store(&backend, NULL);
}

static bool visit_begin(struct visit *visit)
{
	*visit = (struct visit){ atomic_load(&backend), errno };
	if (!visit->backend || self.inside || self.switching || self.vforking)
		return false;
	self.inside = true;
	atomic_signal_fence(memory_order_seq_cst);
	return true;
}

static void visit_end(const struct visit *visit)
{
	atomic_signal_fence(memory_order_seq_cst);
	self.inside = false;
	errno = visit->saved_errno;
}

static struct open_frame *frame_at(size_t depth)
{
	return (struct open_frame *)(void *)self.flow->backend.frames.data + depth;
}

static struct span *span_at(size_t depth)
{
	return (struct span *)(void *)self.flow->backend.spans.data + depth;
}

static struct stack open_frames(void)
{
	return (struct stack){ (void *)self.flow->backend.frames.data, self.flow->backend.depth,
			       self.flow->backend.next_id };
}

static bool reserve_frame(struct backend_stack *stack)
{
	stack->frames.size =
		stack->frames.data ? (stack->depth + 1) * sizeof(struct open_frame) : 0;
	stack->spans.size = stack->spans.data ? (stack->depth + 1) * sizeof(struct span) : 0;
	return buffer_reserve(&stack->frames, 2 * sizeof(struct open_frame)) &&
	       buffer_reserve(&stack->spans, 2 * sizeof(struct span));
}

static void **user_at(size_t depth)
{
	return span_at(depth)->is_task ? &self.flow->backend.task_user : &span_at(depth)->user;
}

static void unwind_to(const struct visit *visit, size_t keep)
{
	for (size_t *depth = &self.flow->backend.depth; *depth > keep; --*depth)
		if (span_at(*depth)->backend == visit->backend && visit->backend->exit)
			visit->backend->exit(span_at(*depth)->site, user_at(*depth));
}

static void follow(const struct visit *visit, struct match match)
{
	unwind_to(visit, match.keep);
	if (match.state)
		frame_restate(frame_at(match.depth), match.state);
	else if (match.depth)
		unwind_to(visit, match.depth - 1);
}

static uint64_t enter(const struct visit *visit, uint64_t record, struct rec_site *site)
{
	struct backend_stack *stack = &self.flow->backend;

	record = record_with_key(record, 8 * stack->next_id);
	follow(visit, match_enter(open_frames(), record));
	*frame_at(++stack->depth) = (struct open_frame){ record, stack->next_id++ };
	*span_at(stack->depth) = (struct span){ visit->backend, site,
						.is_task = stack->depth == 1 &&
							   stack->task_backend == visit->backend &&
							   self.flow->site == record_site(record) };
	if (visit->backend->enter)
		visit->backend->enter(site, user_at(stack->depth));
	return record;
}

static void land(const struct visit *visit, uint64_t landing)
{
	size_t keep = match_landing(open_frames(), landing);

	match_doubt(frame_at(0), self.flow->backend.depth, keep, landing);
	unwind_to(visit, keep);
}

uint64_t backend_record(uint64_t record)
{
	struct backend_stack *stack = &self.flow->backend;
	uint32_t kind = record_kind(record);
	bool is_enter = !(kind & (RECORD_SPECIAL | RECORD_EXIT));
	struct rec_site *site = is_enter ? backend_site(record_site(record)) : NULL;
	struct visit visit;

	if (!visit_begin(&visit))
		return 0;
	if (!reserve_frame(stack) || (is_enter && !site))
		record = 0;
	else if (is_enter)
		record = enter(&visit, record, site);
	else if (kind == RECORD_LAND)
		land(&visit, record);
	else if (kind != RECORD_MARK)
		follow(&visit, match_exit(open_frames(), record));
	while (stack->depth && frame_is_closing(frame_at(stack->depth)->record))
		unwind_to(&visit, stack->depth - 1);
	visit_end(&visit);
	return record;
}

void backend_values(enum rec_event event, uint32_t id, uint64_t about,
		    const struct rec_value *values, size_t count)
{
	struct rec_site *site = backend_site(id);
	struct rec_value sized[REC_VALUES_MAX];
	struct visit visit;

	if (!site || !visit_begin(&visit))
		return;
	for (size_t i = 0; i < count; i++) {
		sized[i] = values[i];
		if (sized[i].type != REC_STRING)
			continue;
		if (!sized[i].as.string)
			sized[i] = rec_string_("(null)");
		if (!sized[i].size)
			sized[i].size = (uint32_t)strnlen(sized[i].as.string, UINT32_MAX);
	}

	size_t at = about ? match_span(open_frames(), about) : self.flow->backend.depth;

	if (at && span_at(at)->backend != visit.backend)
		at = 0;
	if (visit.backend->values && (at || !about))
		visit.backend->values(site, at ? user_at(at) : NULL, event, sized, count);
	visit_end(&visit);
}

static void tell_of_switch(bool resumes)
{
	struct backend_stack *stack = &self.flow->backend;
	// A back end hears of a task's switches even if its span is hidden.
	struct rec_site *site = self.flow->site ? backend_site(self.flow->site)
						: backend_site_named(self.flow->name);
	struct visit visit;

	if (!site || !visit_begin(&visit))
		return;

	void (*callback)(struct rec_site *, void **) =
		resumes ? visit.backend->resume : visit.backend->suspend;

	if (resumes && stack->task_backend != visit.backend) {
		stack->task_backend = visit.backend;
		stack->task_user = NULL;
	}
	if (callback && stack->task_backend == visit.backend)
		callback(site, &stack->task_user);
	visit_end(&visit);
}

void backend_resume(struct flow *task, bool is_new)
{
	(void)is_new;
	self_enter_task(task);
	task->announced = !task->sampled_out;
	if (task->announced)
		tell_of_switch(true);
}

void backend_end_thread(bool is_last)
{
	struct visit visit;

	if (is_last && visit_begin(&visit)) {
		unwind_to(&visit, 0);
		visit_end(&visit);
	}
}

void backend_suspend(bool ends)
{
	backend_end_thread(ends);
	if (self.flow->announced)
		tell_of_switch(false);
	self_leave_task();
}

// A link's id names its back end, so that no later one is handed another's user data.
static uint64_t link_id(const struct visit *visit)
{
	return (uintptr_t)visit->backend / alignof(struct rec_backend) | 1;
}

void backend_make_link(struct link *link)
{
	size_t depth = self.flow->backend.depth;
	struct visit visit;

	*link = (struct link){ 0 };
	if (sample_is_skipping() || !visit_begin(&visit))
		return;
	link->id = link_id(&visit);
	if (depth && span_at(depth)->backend == visit.backend) {
		link->origin[0] = (uintptr_t)span_at(depth)->site;
		link->origin[1] = (uintptr_t)*user_at(depth);
	}
	visit_end(&visit);
}

void backend_link(const struct link *link, bool begins)
{
	struct visit visit;

	if (!visit_begin(&visit))
		return;

	void (*callback)(struct rec_site *, void *) =
		begins ? visit.backend->link : visit.backend->unlink;

	if (callback && link->id == link_id(&visit))
		callback((struct rec_site *)(uintptr_t)link->origin[0],
			 (void *)(uintptr_t)link->origin[1]);
	visit_end(&visit);
}
