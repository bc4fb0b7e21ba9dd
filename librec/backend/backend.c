#include "backend/backend.h"

#include <errno.h>
#include <stdalign.h>

#include "backend/sites.h"
#include "common/format/record.h"
#include "emit/thread.h"
#include "policy/sample.h"
#include "thread/guard.h"
#include "thread/self.h"

struct frame {
	uint64_t record;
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
static __thread struct backend_stack stack __attribute__((tls_model("initial-exec")));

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

static size_t depth(void)
{
	return stack.frames.size / sizeof(struct frame);
}

// @at is 1 for the outermost.
static struct frame *frame_at(size_t at)
{
	return (struct frame *)(void *)stack.frames.data + (at - 1);
}

static void **user_of(struct frame *frame)
{
	return frame->is_task ? &stack.task_user : &frame->user;
}

static void unwind_to(const struct visit *visit, size_t kept)
{
	while (depth() > kept) {
		struct frame *frame = frame_at(depth());

		if (frame->backend == visit->backend && visit->backend->exit)
			visit->backend->exit(frame->site, user_of(frame));
		stack.frames.size -= sizeof(*frame);
	}
}

static uint64_t enter(const struct visit *visit, uint64_t record, struct rec_site *site)
{
	if (!stack.frames.data)
		thread_attach();
	if (!site || !buffer_reserve(&stack.frames, sizeof(struct frame)))
		return 0;
	if (!record_kind(record))
		record = record_make((uint32_t)record, stack.last_key += 8);
	stack.frames.size += sizeof(struct frame);

	struct frame *frame = frame_at(depth());

	*frame = (struct frame){ record, visit->backend, site,
				 .is_task = depth() == 1 && stack.task_backend == visit->backend &&
					    stack.task_site == record_site(record) };
	if (visit->backend->enter)
		visit->backend->enter(site, user_of(frame));
	return record;
}

// A function's exit may have a lower key than its enter, after alloca().
static bool closes(uint64_t exit, uint64_t enter)
{
	return record_closes(exit, enter) || (enter & RECORD_FUNCTION && !(exit & RECORD_QUIET) &&
					      (uint32_t)record_enter_of(exit) == (uint32_t)enter &&
					      record_height(exit, enter) < 0);
}

// A function that goes on by a jump ends there, as its stack frame does.
static void leave(const struct visit *visit, uint64_t exit)
{
	size_t at = depth();

	while (at && !closes(exit, frame_at(at)->record))
		at--;
	if (at)
		unwind_to(visit, at - 1);
}

static void land(const struct visit *visit, uint64_t landing)
{
	size_t kept = depth();

	for (size_t at = kept; at; at--) {
		if (!(frame_at(at)->record & RECORD_FUNCTION))
			continue;
		if (record_height(frame_at(at)->record, landing) >= 0)
			break;
		kept = at - 1;
	}
	unwind_to(visit, kept);
}

uint64_t backend_record(uint64_t record)
{
	uint32_t kind = record_kind(record);
	bool is_enter = !(kind & (RECORD_SPECIAL | RECORD_EXIT));
	struct rec_site *site = is_enter ? backend_site(record_site(record)) : NULL;
	struct visit visit;

	if (!visit_begin(&visit))
		return 0;
	if (is_enter)
		record = enter(&visit, record, site);
	else if (kind == RECORD_LAND)
		land(&visit, record);
	else if (record_is_event(record))
		leave(&visit, record);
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

	size_t at = depth();

	while (about && at && frame_at(at)->record != about)
		at--;
	if (at && frame_at(at)->backend != visit.backend)
		at = 0;
	if (visit.backend->values && (at || !about))
		visit.backend->values(site, at ? user_of(frame_at(at)) : NULL, event, sized, count);
	visit_end(&visit);
}

void backend_begin_task(struct backend_stack *of_task, uint32_t site)
{
	of_task->task_site = site;
	of_task->task_backend = NULL;
}

void backend_switch(bool resumes)
{
	struct rec_site *site = stack.task_site ? backend_site(stack.task_site) : NULL;
	struct visit visit;

	if (!site || !visit_begin(&visit))
		return;
	void (*callback)(struct rec_site *, void **) =
		resumes ? visit.backend->resume : visit.backend->suspend;

	if (resumes && stack.task_backend != visit.backend) {
		stack.task_backend = visit.backend;
		stack.task_user = NULL;
	}
	if (callback && stack.task_backend == visit.backend)
		callback(site, &stack.task_user);
	visit_end(&visit);
}

// A link's id names its back end, so that no later one is handed another's user data.
static uint64_t link_id(const struct visit *visit)
{
	return (uintptr_t)visit->backend / alignof(struct rec_backend);
}

uint64_t backend_make_link(uint64_t origin[2])
{
	struct visit visit;

	if (sample_is_skipping() || !visit_begin(&visit))
		return 0;
	struct frame *frame = depth() ? frame_at(depth()) : NULL;
	bool known = frame && frame->backend == visit.backend;

	origin[0] = known ? (uintptr_t)frame->site : 0;
	origin[1] = known ? (uintptr_t)*user_of(frame) : 0;
	visit_end(&visit);
	return link_id(&visit);
}

void backend_link(bool begins, uint64_t id, const uint64_t origin[2])
{
	struct visit visit;

	if (!visit_begin(&visit))
		return;
	void (*callback)(struct rec_site *, void *) =
		begins ? visit.backend->link : visit.backend->unlink;

	if (callback && id == link_id(&visit))
		callback((struct rec_site *)(uintptr_t)origin[0], (void *)(uintptr_t)origin[1]);
	visit_end(&visit);
}

void backend_unwind(void)
{
	struct visit visit;

	if (depth() && visit_begin(&visit)) {
		unwind_to(&visit, 0);
		visit_end(&visit);
	}
	stack.frames.size = 0;
}

void backend_end_thread(void)
{
	backend_unwind();
	buffer_deinit(&stack.frames);
}

void backend_exchange(struct backend_stack *other)
{
	struct backend_stack own = stack;

	stack = *other;
	*other = own;
}
