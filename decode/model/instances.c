#include "model/instances.h"

#include "base/order.h"
#include "replay/marks.h"

static void instance_destroy(void *instance)
{
	g_array_unref(((struct instance *)instance)->values);
	g_free(instance);
}

static int by_duration(const void *a, const void *b)
{
	uint64_t left = instance_duration(*(struct instance *const *)a);
	uint64_t right = instance_duration(*(struct instance *const *)b);

	return compare_u64(right, left);
}

// The sort is stable, so of equal calls the first ones stay.
static void keep_top(GPtrArray *longest, uint64_t top)
{
	g_ptr_array_sort(longest, by_duration);
	if (longest->len > top)
		g_ptr_array_set_size(longest, (int)top);
}

struct search {
	struct instances *instances;
	uint64_t top, from;
	uint64_t bar;   // a call must be at least this long to be among the longest
	GArray *values; // of the wanted call that is open
	struct fields fields;
};

static void take_mark(struct search *search, const struct event *event, uint32_t depth)
{
	const struct mark *mark = &event->mark;
	const struct field *value = mark_span_value(&search->fields, event);

	if (value && mark->kind != MARK_COLOR && mark->span && mark->span->depth == depth)
		values_set(search->values, *value, SPAN_VALUES_MAX);
}

static void take_exit(struct search *search, const struct event *event, uint64_t waits,
		      uint64_t wait_ns)
{
	const struct frame *frame = &event->stack[event->depth - 1];
	struct instance instance = { { event->thread->index, frame->id }, event->thread, *frame };
	GPtrArray *longest = search->instances->longest;

	instance.held = frame_duration(frame);
	// A flight recorder may have dropped the enter of a span, but it still knows the start.
	instance.frame.start = CLAMP(instance.frame.begun, search->from, instance.frame.start);
	search->instances->count++;
	if (!(instance.frame.flags & FRAME_NOT_WHOLE))
		tally_add_duration(&search->instances->tally, instance_duration(&instance), 1);
	if (instance_duration(&instance) < search->bar) {
		g_array_set_size(search->values, 0);
		return;
	}
	instance.waits = waits;
	instance.wait_ns = wait_ns;
	instance.values = search->values;
	search->values = values_create();
	g_ptr_array_add(longest, g_memdup2(&instance, sizeof(instance)));
	if (longest->len / 2 >= search->top) {
		keep_top(longest, search->top);
		search->bar = instance_duration(longest->pdata[longest->len - 1]) + 1;
	}
}

static void weigh(struct query *query, const struct instances *instances)
{
	query->answer = (struct answer){ .is_known = true };
	EACH_POINTER (const struct instance, instance, instances->longest) {
		uint64_t time = instance_duration(instance);

		query_answer_add(query, instance->frame.site->name,
				 (struct times){ .total = time, .self = time });
		query->answer.waits += instance->waits;
		query->answer.wait_ns += instance->wait_ns;
	}
}

static bool has_fired(const struct instance *instance)
{
	EACH_ELEMENT (const struct firing, firing, instance->thread->trace->firings)
		if (firing->thread == instance->thread->number &&
		    firing->span == instance->frame.id)
			return true;
	return false;
}

const struct instance *instances_find_hang(const struct instances *instances)
{
	EACH_POINTER (const struct instance, instance, instances->longest)
		if (instance->has_fired && instance->frame.flags & FRAME_OPEN)
			return instance;
	return NULL;
}

struct instances *instances_create(struct query *query, const bool *wanted, uint64_t top)
{
	struct instances *instances = pool_new(query->pool, struct instances, 1);
	struct search search = { instances, top, query->selection.from, 0, values_create() };
	struct replay *replay = query_replay(query, REPLAY_BY_THREAD);
	uint32_t depth = 0; // of the wanted call that is open, if there is one
	// Only what happens within the wanted calls bears on them.
	struct oddities *oddities = &query->walker.anomalies.local, within = { 0 };

	instances->longest =
		pool_pointers(query->pool, g_ptr_array_new_with_free_func(instance_destroy));
	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind == EVENT_ENTER) {
			if (depth || (wanted && !frame_is_wanted(event_frame(event), wanted)))
				continue;
			depth = event->depth;
			*oddities = within;
		} else if (event->kind == EVENT_MARK) {
			take_mark(&search, event, depth);
		} else if (event->depth == depth) {
			take_exit(&search, event, oddities->waits - within.waits,
				  oddities->wait_ns - within.wait_ns);
			depth = 0;
			within = *oddities;
		}
	}
	*oddities = within;
	g_array_unref(search.values);
	fields_deinit(&search.fields);
	pool_keep(query->pool, &instances->tally.histogram, histogram_deinit);
	keep_top(instances->longest, top);
	EACH_POINTER (struct instance, instance, instances->longest) {
		instance->has_fired = has_fired(instance);
		instance->real_start = thread_real_time(&query->walker.unpacker, instance->thread,
							instance->frame.start);
	}
	weigh(query, instances);
	return instances;
}
