#include "emit/emit.h"

#include "backend/backend.h"
#include "emit/put.h"
#include "emit/to_ring.h"
#include "lifecycle/lifecycle.h"
#include "thread/attach.h"
#include "thread/guard.h"

static const struct destination to_backend = {
	backend_record,    backend_values, backend_suspend,    backend_resume,
	backend_make_link, backend_link,   backend_end_thread,
};

const struct destination *emit_destination(void)
{
	return backend_is_on() ? &to_backend : &to_ring;
}

bool emit_is_active(void)
{
	return gate_load() || recording_get() || backend_is_on();
}

static void on_thread_exit(bool is_last)
{
	while (self.flow->handle)
		emit_suspend(false);
	emit_destination()->end_thread(is_last);
}

// Inside a guard.
static bool attach(void)
{
	return self_has_flow() || thread_attach(on_thread_exit);
}

bool emit_prepare(void)
{
	struct guard guard;

	lifecycle_settle();
	if (unlikely(!self_has_flow()) && emit_is_active() && guard_enter(&guard)) {
		attach();
		guard_exit(&guard);
	}
	return self_has_flow();
}

uint64_t emit_record(uint64_t record)
{
	uint64_t draft[2], stored = self_try_write(record, draft, 0);

	if (likely(stored) ||
	    (self_try_renew(record) && (stored = self_try_write(record, draft, 0))))
		return stored;
	if (emit_prepare())
		return emit_destination()->record(record);
	if (!self.inside && !self.vforking)
		recording_omit(OMITTED_NO_RING, record_is_event(record));
	return 0;
}

void emit_values(enum rec_event event, uint32_t site, uint64_t about,
		 const struct rec_value *values, size_t count)
{
	if (likely(self.writer) || emit_prepare())
		emit_destination()->values(event, site, about, values, count);
}

void emit_numbers(enum mark_kind kind, uint64_t about, const uint64_t *numbers, size_t count)
{
	if (emit_prepare())
		to_ring_numbers(kind, about, numbers, count);
}

void emit_misuse(const char *what)
{
	if (emit_prepare())
		to_ring_text(MARK_MISUSE, what);
}

void emit_suspend(bool ends)
{
	struct flow *task = self.flow;

	emit_destination()->suspend(ends);
	// ORDER(task_release:A), pairs with task_acquire:A.
	atomic_store_explicit(&task->handle, ends ? 0 : task->handle & ~(uint64_t)TASK_RUNNING,
			      memory_order_release);
}

void rec_thread_name(const char *name)
{
	struct guard guard;
	bool active = emit_is_active();

	if (!name || !guard_enter_if_active(&guard, active))
		return;

	struct text text = text_clip(text_of(name), THREAD_NAME_MAX - 1);

	if ((active || self_has_flow() || !thread_park_name(text)) && attach()) {
		struct flow *own = self_own_flow();

		text_copy(own->name, sizeof(own->name), text);
		own->named = true;
	}
	guard_exit(&guard);
	if (!self.flow->handle && producer_has_begun(flow_producer(self.flow)))
		to_ring_text(MARK_THREAD_NAME, self.flow->name);
}
