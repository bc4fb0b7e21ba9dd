#include "explain/verdicts.h"

#include "base/order.h"
#include "replay/probe_clock.h"

// The time of one activity in one path.
struct item {
	struct pair key; // the path and the activity; the lock's name, or 0
	uint64_t time;
	struct holder holder;
	uint64_t held; // the longest that one hold kept it out
};

struct watched {
	uint64_t time; // of its last event
	struct shares clocks;
	struct probe_clock probes;
	bool has_begun;
	uint32_t path; // that it has been in since
	// The longest stretch since it last held no lock.
	unsigned holds;
	uint32_t longest_path;
	uint64_t longest, longest_end;
	// Of its wait, if that is in a slow call.
	struct holder holder;
	uint64_t held;
};

struct verdicts {
	const struct query *query;
	const struct paths *paths;
	const struct locks *locks;
	struct watched *threads; // by index
	GHashTable *by_call;     // struct instance to its table of struct item
	GHashTable *typical;     // struct item, summed over the typical calls
	GHashTable *waits;       // struct lock_use: those of slow calls, which may have ended
	uint64_t typical_calls;
};

static uint32_t item_path(const struct item *item)
{
	return (uint32_t)(item->key.scope / ACTIVITY_COUNT);
}

static enum activity item_activity(const struct item *item)
{
	return (enum activity)(item->key.scope % ACTIVITY_COUNT);
}

static const struct name *item_lock(const struct item *item)
{
	return (const struct name *)(uintptr_t)item->key.id;
}

struct verdicts *verdicts_create(const struct query *query, const struct paths *paths,
				 const struct locks *locks)
{
	struct pool *pool = query->pool;
	struct verdicts *verdicts = pool_new(pool, struct verdicts, 1);

	*verdicts = (struct verdicts){
		query,
		paths,
		locks,
		pool_new(pool, struct watched, query->run->threads->len),
		pool_table(pool, g_hash_table_new_full(NULL, NULL, NULL,
						       (GDestroyNotify)g_hash_table_unref)),
		pool_table(pool, pairs_create(g_free)),
		pool_table(pool, g_hash_table_new(NULL, NULL)),
	};
	return verdicts;
}

static GHashTable *items_of(struct verdicts *verdicts, const struct instance *slow)
{
	GHashTable *items = slow ? g_hash_table_lookup(verdicts->by_call, slow) : verdicts->typical;

	if (!items)
		g_hash_table_insert(verdicts->by_call, (void *)slow, items = pairs_create(g_free));
	return items;
}

static struct item *add_time(GHashTable *items, uint32_t path, enum activity activity,
			     const struct name *lock, uint64_t time)
{
	if (!time)
		return NULL;

	struct item *item = pairs_get(items, (uint64_t)path * ACTIVITY_COUNT + activity,
				      (uintptr_t)lock, sizeof(*item));

	item->time += time;
	return item;
}

// Tells the waiter how long @hold, which ends or is still held at @now, has kept it out.
static void blame(struct verdicts *verdicts, const struct lock_use *wait,
		  const struct lock_use *hold, uint32_t path, uint64_t now)
{
	struct watched *waiter = &verdicts->threads[wait->thread->index];
	const struct watched *holder = &verdicts->threads[hold->thread->index];
	uint64_t since = max_u64(wait->since, hold->since);

	if (!lock_keeps_out(hold, wait) || now - since <= waiter->held)
		return;
	if (holder->longest_end > since && holder->longest > now - holder->time)
		path = holder->longest_path;
	waiter->holder = (struct holder){ hold->thread, path };
	waiter->held = now - since;
}

static void take_release(struct verdicts *verdicts, const struct event *event, uint32_t path)
{
	const struct lock *lock = locks_find(verdicts->locks, event);
	GHashTableIter iter;
	void *found;

	for (g_hash_table_iter_init(&iter, verdicts->waits);
	     g_hash_table_iter_next(&iter, &found, NULL);) {
		const struct lock_use *wait = found;

		if (!wait->lock)
			g_hash_table_iter_remove(&iter);
		if (!lock || wait->lock != lock)
			continue;
		EACH_ELEMENT (const struct lock_use, hold, lock->holds)
			if (hold->thread == event->thread)
				blame(verdicts, wait, hold, path, event->time);
	}
}

static void take_lock_mark(struct verdicts *verdicts, const struct event *event,
			   struct whereabouts where)
{
	struct watched *own = &verdicts->threads[event->thread->index];

	if (event->mark.kind == MARK_LOCK_WAIT && where.slow) {
		g_hash_table_add(verdicts->waits, &verdicts->locks->waits[event->thread->index]);
		own->holder = (struct holder){ 0 };
		own->held = 0;
	} else if (event->mark.kind == MARK_LOCK_ACQUIRE) {
		own->longest = own->holds++ ? own->longest : 0;
	} else if (event->mark.kind == MARK_LOCK_RELEASE) {
		own->holds -= own->holds > 0;
		take_release(verdicts, event, where.path);
	}
}

static void add_wait(struct verdicts *verdicts, GHashTable *items, const struct event *event,
		     uint32_t path, uint64_t time)
{
	const struct lock_use *wait = &verdicts->locks->waits[event->thread->index];
	const struct lock_use *hold = lock_blocker(wait);
	struct watched *own = &verdicts->threads[event->thread->index];
	struct item *item = add_time(items, path, ACTIVITY_LOCK, wait->name, time);

	if (hold)
		blame(verdicts, wait, hold, verdicts->threads[hold->thread->index].path,
		      event->time);
	if (item && own->held > item->held) {
		item->holder = own->holder;
		item->held = own->held;
	}
}

static void add_stretch(struct verdicts *verdicts, const struct event *event,
			struct whereabouts where, uint64_t time, struct shares shares,
			uint64_t probes)
{
	GHashTable *items = items_of(verdicts, where.slow);

	if (verdicts->locks->waits[event->thread->index].lock) {
		add_wait(verdicts, items, event, where.path, time);
	} else if (where.suspended) {
		add_time(items, where.path, ACTIVITY_SUSPENDED, NULL, time);
	} else if (!verdicts->query->run->sched) {
		add_time(items, where.path, ACTIVITY_PROBES, NULL, probes);
		add_time(items, where.path, ACTIVITY_UNKNOWN, NULL, time - probes);
	} else {
		uint64_t cpu = time - min_u64(time, shares_off(shares));

		add_time(items, where.path, ACTIVITY_SLEEPING, NULL, shares.sleeping);
		add_time(items, where.path, ACTIVITY_RUNNABLE, NULL, shares.runnable);
		add_time(items, where.path, ACTIVITY_UNKNOWN, NULL, shares.unknown);
		add_time(items, where.path, ACTIVITY_PROBES, NULL, min_u64(cpu, probes));
		add_time(items, where.path, ACTIVITY_COMPUTING, NULL, cpu - min_u64(cpu, probes));
	}
	// This overlaps the others.
	if (event->kind == EVENT_MARK && event->mark.kind == MARK_WAIT)
		add_time(items, PATH_ROOT, ACTIVITY_RECORDER, NULL, mark_number(&event->mark));
}

void verdicts_move(struct verdicts *verdicts, const struct thread *thread, uint32_t path)
{
	verdicts->threads[thread->index].path = path;
}

// Return: how much of the time since its thread's last event the probes took.
static uint64_t time_in_probes(struct watched *own, const struct event *event)
{
	uint64_t before = own->probes.ns;

	if (!own->has_begun)
		own->probes = (struct probe_clock){ trace_probe_cost(event->thread->trace),
						    .last = event->time };
	own->probes.debt_ps += event->left_out_ps;
	probe_clock_take(&own->probes, event, event->time);
	return own->probes.ns - before;
}

void verdicts_take(struct verdicts *verdicts, const struct event *event, struct whereabouts where)
{
	struct watched *own = &verdicts->threads[event->thread->index];
	uint64_t time = own->has_begun ? event->time - own->time : 0;
	uint64_t probes = time_in_probes(own, event);
	struct shares shares = *event->clocks;

	shares_subtract(&shares, own->clocks);
	if (time > own->longest) {
		own->longest = time;
		own->longest_path = where.path;
		own->longest_end = event->time;
	}
	own->time = event->time;
	own->clocks = *event->clocks;
	own->has_begun = true;
	if (where.slow || where.typical)
		add_stretch(verdicts, event, where, time, shares, probes);
	if (event->kind == EVENT_MARK && mark_is_about_lock(event->mark.kind))
		take_lock_mark(verdicts, event, where);
}

// Its time beyond that of a typical call. The little that is added decides if there is none.
static uint64_t weight_of(const struct verdicts *verdicts, const struct item *item)
{
	const struct item *typical = pairs_find(verdicts->typical, item->key.scope, item->key.id);
	uint64_t usual = typical ? typical->time / max_u64(verdicts->typical_calls, 1) : 0;

	return item->time - min_u64(item->time, usual) + (item->time + 1023) / 1024;
}

static bool is_under(const struct paths *paths, uint32_t path, uint32_t above)
{
	while (path > above)
		path = paths->nodes[path].parent;
	return path == above;
}

// The deepest path that has over two thirds of the weight of @items.
static uint32_t find_place(const struct verdicts *verdicts, const GPtrArray *items)
{
	g_autoptr(GHashTable) sums = pairs_create(g_free);
	uint64_t whole = 0;
	uint32_t place = PATH_ROOT;

	EACH_POINTER (const struct item, item, items)
		whole += weight_of(verdicts, item);
	EACH_POINTER (const struct item, item, items) {
		uint64_t weight = weight_of(verdicts, item);

		for (uint32_t at = item_path(item); at > place;
		     at = verdicts->paths->nodes[at].parent) {
			struct item *sum = pairs_get(sums, at, 0, sizeof(*sum));

			if ((sum->time += weight) > whole / 3 * 2)
				place = at;
		}
	}
	return place;
}

// The slow call's own path, which is above all of @items.
static uint32_t find_top(const struct paths *paths, const GPtrArray *items)
{
	uint32_t path = PATH_ROOT;

	EACH_POINTER (const struct item, item, items)
		path = MAX(path, item_path(item));
	while (paths->nodes[path].depth > 1)
		path = paths->nodes[path].parent;
	return path;
}

static struct verdict find_activity(const struct verdicts *verdicts, const GPtrArray *items,
				    uint64_t total)
{
	uint64_t weights[ACTIVITY_COUNT] = { 0 }, heaviest = 0, recorder = 0;
	struct verdict verdict = { .total = total };

	EACH_POINTER (const struct item, item, items) {
		uint64_t weight = weight_of(verdicts, item);

		weights[item_activity(item)] += weight;
		recorder += item_activity(item) == ACTIVITY_RECORDER ? item->time : 0;
		if (item_lock(item) && weight > heaviest) {
			heaviest = weight;
			verdict.lock = item_lock(item);
			verdict.holder = item->holder;
		}
	}
	for (enum activity activity = 0; activity < ACTIVITY_RECORDER; activity++)
		if (weights[activity] > weights[verdict.activity])
			verdict.activity = activity;
	if (recorder > total / 2)
		verdict.activity = ACTIVITY_RECORDER;
	if (verdict.activity != ACTIVITY_LOCK)
		verdict = (struct verdict){ verdict.activity, .total = total };
	return verdict;
}

static int by_key(const void *a, const void *b)
{
	const struct item *left = *(struct item *const *)a, *right = *(struct item *const *)b;

	return compare_u64(left->key.scope, right->key.scope)
		       ?: compare_u64(item_lock(left) ? item_lock(left)->index : 0,
				      item_lock(right) ? item_lock(right)->index : 0);
}

static struct verdict judge(const struct verdicts *verdicts, GHashTable *table, uint64_t total)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new(), chosen = g_ptr_array_new();
	GHashTableIter iter;
	void *found;

	for (g_hash_table_iter_init(&iter, table); g_hash_table_iter_next(&iter, &found, NULL);)
		g_ptr_array_add(all, found);
	g_ptr_array_sort(all, by_key);

	struct verdict verdict = find_activity(verdicts, all, total);

	EACH_POINTER (struct item, item, all)
		if (item_activity(item) == verdict.activity && item_lock(item) == verdict.lock)
			g_ptr_array_add(chosen, item);

	// Where a thread is when its core is taken away is mere chance.
	bool is_placed =
		verdict.activity != ACTIVITY_RUNNABLE && verdict.activity != ACTIVITY_RECORDER;

	verdict.path = is_placed ? find_place(verdicts, chosen) : find_top(verdicts->paths, all);
	EACH_POINTER (const struct item, item, chosen)
		if (!is_placed || is_under(verdicts->paths, item_path(item), verdict.path))
			verdict.time += item->time;
	verdict.time = min_u64(verdict.time, total);
	return verdict;
}

// Which of the results a reason has.
struct place {
	struct pair key; // the path and the activity; lock_cause_of()
	unsigned number; // from 1
};

// Holders in different paths are different causes.
static uint64_t lock_cause_of(const struct verdict *verdict)
{
	if (!verdict->lock)
		return 0;
	return (uint64_t)verdict->lock->index << 32 |
	       (verdict->holder.thread ? verdict->holder.path : UINT32_MAX);
}

// A snapshot of a hang may also hold longer calls, from before.
static void put_hang_first(GArray *results, const struct instance *hang)
{
	for (unsigned i = 1; hang && i < results->len; i++) {
		struct verdict verdict = g_array_index(results, struct verdict, i);

		if (g_ptr_array_find(verdict.calls, hang, NULL))
			g_array_prepend_val(g_array_remove_index(results, i), verdict);
	}
}

GArray *verdicts_finish(struct verdicts *verdicts, const struct instances *instances,
			uint64_t typical_calls)
{
	struct pool *pool = verdicts->query->pool;
	GArray *results = pool_array(pool, struct verdict);
	g_autoptr(GHashTable) places = pairs_create(g_free);

	verdicts->typical_calls = typical_calls;
	EACH_POINTER (struct instance, call, instances->longest) {
		GHashTable *items = g_hash_table_lookup(verdicts->by_call, call);

		if (!items || !g_hash_table_size(items))
			continue;

		struct verdict own = judge(verdicts, items, instance_duration(call));
		struct place *place =
			pairs_get(places, (uint64_t)own.path * ACTIVITY_COUNT + own.activity,
				  lock_cause_of(&own), sizeof(*place));

		if (!place->number) {
			struct verdict first = { own.activity, own.path, own.lock, own.holder,
						 .calls = pool_pointers(pool, g_ptr_array_new()) };

			place->number = g_array_append_val(results, first)->len;
		}

		struct verdict *group = &g_array_index(results, struct verdict, place->number - 1);

		group->has_more_holders |= own.holder.thread != group->holder.thread;
		group->time += own.time;
		group->total += own.total;
		g_ptr_array_add(group->calls, call);
	}
	put_hang_first(results, instances_find_hang(instances));
	return results;
}
