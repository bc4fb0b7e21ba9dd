#include "emit/to_ring.h"

#include "emit/put.h"
#include "lifecycle/lifecycle.h"
#include "policy/sample.h"
#include "sched/sample.h"
#include "thread/guard.h"

#define ABOVE_ALL_FRAMES (1u << 30)

_Static_assert(REC_UINT == (int)VALUE_UINT && REC_INT == (int)VALUE_INT &&
		       REC_DOUBLE == (int)VALUE_DOUBLE && REC_BOOL == (int)VALUE_BOOL,
	       "numbers keep their type");

// A mark, on its way into the ring.
struct draft {
	uint64_t slot[2];
	uint8_t values[RECORD_VALUES_MAX];
};

// What the strings of one mark may take together.
#define STRINGS_MAX (RECORD_VALUES_MAX - sizeof(uint64_t) - REC_VALUES_MAX * VALUE_OVERHEAD)

static __attribute__((noinline)) uint8_t *put_string(uint8_t *to, const struct rec_value *value,
						     size_t *room)
{
	const char *string = value->as.string ? value->as.string : "(null)";
	struct text whole = { string, value->size && value->as.string
					      ? value->size
					      : strnlen(string, REC_STRING_MAX + 1) };
	struct text kept = text_clip(whole, min_u64(*room, REC_STRING_MAX));

	*room -= kept.size;
	return value_put(to, (struct value){ .type = kept.size < whole.size ? VALUE_STRING_CUT
									    : VALUE_STRING,
					     .text = kept });
}

static inline uint8_t *put_about(uint8_t *to, enum mark_kind kind, uint64_t about)
{
	memcpy(to, &about, sizeof(about));
	return mark_is_about_span(kind) ? to + sizeof(about) : to;
}

static inline __attribute__((always_inline)) void
commit_mark(struct draft *draft, enum mark_kind kind, uint32_t site, const uint8_t *end)
{
	struct text values = { (const char *)draft->values, (size_t)(end - draft->values) };
	uint64_t record = record_make_mark(kind, site, values.size);

	if (unlikely(!self_try_write(record, (uint64_t *)draft, values.size)) &&
	    !(self_try_renew(record) && self_try_write(record, (uint64_t *)draft, values.size)))
		put_record(record, values);
}

static void ring_values(enum rec_event event, uint32_t site, uint64_t about,
			const struct rec_value *values, size_t count)
{
	enum mark_kind kind = mark_kind_of(event);
	struct draft draft;
	uint8_t *end = put_about(draft.values, kind, about);
	size_t room = STRINGS_MAX;

	for (const struct rec_value *value = values; count--; value++) {
		if (value->type == REC_STRING)
			end = put_string(end, value, &room);
		else if ((unsigned)value->type < REC_STRING)
			end = value_put(end, (struct value){ .type = (enum value_type)value->type,
							     .uint = value->as.uint });
		else
			end = value_put(end, value_string(text_of("(unknown type)")));
	}
	commit_mark(&draft, kind, site, end);
}

void to_ring_numbers(enum mark_kind kind, uint64_t about, const uint64_t *numbers, size_t count)
{
	struct draft draft;
	uint8_t *start = put_about(draft.values, kind, about);

	commit_mark(&draft, kind, 0, start + values_put_uints(start, numbers, count).size);
}

void to_ring_text(enum mark_kind kind, const char *text)
{
	struct draft draft;

	commit_mark(&draft, kind, 0, value_put(draft.values, value_string(text_of(text))));
}

void to_ring_thrown(uint32_t key, uint64_t landing, const char *type)
{
	struct draft draft;
	size_t room = STRINGS_MAX;
	uint8_t *end = value_put(draft.values, value_uint(landing));

	end = put_string(end, &(struct rec_value){ .type = REC_STRING, .as.string = type }, &room);
	commit_mark(&draft, MARK_THROWN, key, end);
}

static uint64_t ring_record(uint64_t record)
{
	return put_record(record, text_of(""));
}

static void ring_make_link(struct link *link)
{
	static _Atomic uint64_t last;

	if (!gate_load() || sample_is_skipping())
		return;

	// Relaxed: it only has to differ.
	uint64_t id = atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;

	to_ring_numbers(MARK_LINK_MADE, 0, &id, 1);
	link->id = id << 1;
}

static void ring_link(const struct link *link, bool begins)
{
	if (link->id && !(link->id & 1))
		to_ring_numbers(begins ? MARK_LINK : MARK_UNLINK, 0, &(uint64_t){ link->id >> 1 },
				1);
}

// The thread's number in the current recording, which this makes it begin; or 0.
static uint64_t thread_number(void)
{
	const struct recording *recording = recording_get();
	const struct flow *own = self_own_flow();

	if (recording && own->numbered_in != recording->number && own == self.flow)
		ring_record(record_make_mark(MARK_NOTHING, 0, 0));
	return recording && own->numbered_in == recording->number ? own->number : 0;
}

// In a pause, only tasks that are in the trace already say where they run: their spans may exit.
static void ring_resume(struct flow *task, bool is_new)
{
	struct link link = { 0 };

	if (is_new && !task->sampled_out)
		ring_make_link(&link);
	task->announced = producer_has_begun(flow_producer(task)) ||
			  (!task->sampled_out && lifecycle_settle());

	uint64_t thread = task->announced ? thread_number() : 0;

	self_enter_task(task);
	ring_link(&link, true);
	// Under REC_SCHED, the slow path notes from when on this thread's time is the task's.
	if (self.writer && self.writer->gap_ticks)
		ring_close(self.writer);
	if (task->announced)
		to_ring_numbers(MARK_RESUME, 0, &thread, 1);
}

static void ring_suspend(bool ends)
{
	lifecycle_settle(); // this may be the first thing that a forked child does
	if (self.flow->announced || producer_has_begun(flow_producer(self.flow)))
		to_ring_numbers(ends ? MARK_THREAD_END : MARK_SUSPEND, 0, NULL, 0);
	flow_hold_still(self.flow, fork_count);
	self_leave_task();
}

static void end_account(void)
{
	struct guard guard;

	if (!flow_producer(self.flow) || !self.flow->producer->writer.gap_ticks ||
	    !guard_enter(&guard))
		return;
	sched_end_thread(self.flow);
	guard_exit(&guard);
}

static void ring_end_thread(bool is_last)
{
	if (!producer_has_begun(flow_producer(self.flow)))
		return;
	if (is_last) {
		to_ring_text(MARK_THREAD_NAME, current_thread_name());
		to_ring_numbers(MARK_THREAD_END, 0, NULL, 0);
		end_account();
		return;
	}

	// After pthread_exit() or cancellation, functions are open that have gone.
	uint64_t landing =
		record_make(RECORD_LAND, (uint32_t)(uintptr_t)&is_last + ABOVE_ALL_FRAMES);

	ring_record(landing);
}

const struct destination to_ring = {
	ring_record,    ring_values, ring_suspend,    ring_resume,
	ring_make_link, ring_link,   ring_end_thread,
};
