#include "sections/memory.h"

struct allocation {
	const struct thread *thread;
	uint64_t size;
	struct memory_usage *usage; // NULL if it is not selected
};

// An address has several allocations if a free was not recorded, or comes later in the replay than
// the allocation that reuses the address.
struct address {
	struct pair key;    // the trace's index, and the address
	GQueue allocations; // the oldest first
	// Frees that found no allocation. In a logical run, it may come with a thread that is
	// replayed later.
	uint64_t early_frees;
	const struct thread *early_thread;
};

static void address_destroy(void *address)
{
	g_queue_clear_full(&((struct address *)address)->allocations, g_free);
	g_free(address);
}

static void *memory_create(const struct query *query, struct paths *paths)
{
	struct memory *memory = pool_new(query->pool, struct memory, 1);

	memory->query = query;
	memory->paths = paths;
	memory->addresses = pool_table(query->pool, pairs_create(address_destroy));
	memory->by_path = pool_table(query->pool, pairs_create(g_free));
	memory->rows = pool_pointers(query->pool, g_ptr_array_new());
	return memory;
}

static void usage_add(struct memory_usage *usage, uint64_t size)
{
	usage->allocations++;
	usage->bytes += size;
	usage->live_count++;
	usage->live += size;
	usage->peak = max_u64(usage->peak, usage->live);
}

static void usage_remove(struct memory_usage *usage, uint64_t size)
{
	usage->live_count--;
	usage->live -= size;
}

static void release(struct memory *memory, struct allocation *allocation)
{
	if (allocation->usage) {
		usage_remove(allocation->usage, allocation->size);
		usage_remove(&memory->all, allocation->size);
	}
	g_free(allocation);
}

static void take_free(struct memory *memory, struct address *address, const struct thread *thread)
{
	const struct allocation *newest = g_queue_peek_tail(&address->allocations);

	if (newest) {
		release(memory, newest->thread == thread ? g_queue_pop_tail(&address->allocations)
							 : g_queue_pop_head(&address->allocations));
	} else if (thread->trace->run->logical) {
		address->early_frees++;
		address->early_thread = thread;
	}
	if (!address->allocations.length && !address->early_frees)
		g_hash_table_remove(memory->addresses, address);
}

static void memory_take(void *section, const struct event *event, bool selected)
{
	if (event->mark.kind != MARK_ALLOC && event->mark.kind != MARK_FREE)
		return;

	struct memory *memory = section;
	struct cursor values = cursor_of(event->mark.values);
	uint64_t pointer = value_next_uint(&values);

	// An allocation that failed, or a free of nothing.
	if (!pointer)
		return;
	memory->unordered |=
		memory->query->run->logical && memory->thread && memory->thread != event->thread;
	memory->thread = event->thread;

	struct address *address = pairs_get(memory->addresses, event->thread->trace->index, pointer,
					    sizeof(*address));

	if (event->mark.kind == MARK_FREE) {
		take_free(memory, address, event->thread);
		return;
	}
	struct allocation allocation = { event->thread, value_next_uint(&values) };

	if (selected) {
		allocation.usage = pairs_get(memory->by_path, 0, paths_locate(memory->paths, event),
					     sizeof(*allocation.usage));
		if (!allocation.usage->allocations)
			g_ptr_array_add(memory->rows, allocation.usage);
		usage_add(allocation.usage, allocation.size);
		usage_add(&memory->all, allocation.size);
	}
	g_queue_push_tail(&address->allocations, g_memdup2(&allocation, sizeof(allocation)));
}

static void settle_early_frees(void *key, G_GNUC_UNUSED void *value, void *memory)
{
	struct address *address = key;

	for (; address->early_frees && address->allocations.length; address->early_frees--) {
		const struct allocation *oldest = g_queue_peek_head(&address->allocations);

		if (oldest->thread == address->early_thread)
			break;
		release(memory, g_queue_pop_head(&address->allocations));
	}
}

static int by_leak_then_bytes(const void *a, const void *b)
{
	const struct memory_usage *left = *(struct memory_usage *const *)a,
				  *right = *(struct memory_usage *const *)b;

	return compare_u64(right->live, left->live) ?: compare_u64(right->bytes, left->bytes);
}

static bool may_miss_frees(const struct query *query)
{
	const struct run *run = query->run;
	bool misses = query->selection.to || run->lost || query->walker.anomalies.marks_lost ||
		      query->walker.anomalies.damaged;

	EACH_POINTER (const struct trace, trace, run->traces) {
		misses |= !trace->finished || trace->ending.kind == ENDING_SNAPSHOT ||
			  !trace_is_whole(trace);
		EACH_ELEMENT (const struct change, change, trace->changes) {
			misses |= (change->kind == CHANGE_FILTER && *change->text) ||
				  (change->kind == CHANGE_LEVEL && change->value > 1) ||
				  (change->kind == CHANGE_PAUSE && change->value);
		}
	}
	return misses;
}

static bool memory_finish(void *section)
{
	struct memory *memory = section;

	g_hash_table_foreach(memory->addresses, settle_early_frees, memory);
	g_ptr_array_sort(memory->rows, by_leak_then_bytes);
	memory->may_miss_frees = may_miss_frees(memory->query);
	return memory->rows->len;
}

const struct section_type memory_section = {
	.marks = 1ull << MARK_ALLOC,
	.create = memory_create,
	.take = memory_take,
	.finish = memory_finish,
};
