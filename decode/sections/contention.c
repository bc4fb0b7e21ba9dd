#include "sections/contention.h"

// The time for which one holder has kept a lock's waiters out. Each lock has an array of these in
// its `user`. A wait owes each what it has gained meanwhile, so no event has to visit every waiter.
// That counts only once the wait has ended: by hand there is no mark for giving up.
struct blame {
	struct lock_holder *holder;
	uint64_t time;
	struct lock_use hold; // the longest
	uint64_t longest;
};

struct waiter {
	bool selected;
	GArray *before; // uint64_t: the part of each blame's time that is not this wait's
};

// In the `user` of a hold: its holder, plus this if it is selected.
#define SELECTED ((uintptr_t)1)

static void *contention_create(const struct query *query, struct paths *paths)
{
	struct pool *pool = query->pool;
	struct contention *contention = pool_new(pool, struct contention, 1);

	*contention = (struct contention){
		.query = query,
		.paths = paths,
		.locks = locks_create(query),
		.waiters = pool_new(pool, struct waiter, query->run->threads->len),
		.by_name = pool_new(pool, struct lock_row, query->run->names->len),
		.holders = pool_table(pool, pairs_create(g_free)),
		.rows = pool_pointers(pool, g_ptr_array_new()),
		.ranked = pool_pointers(pool, g_ptr_array_new()),
	};
	return contention;
}

static struct lock_row *row_of(struct contention *contention, const struct name *name)
{
	struct lock_row *row = &contention->by_name[name->index];

	if (!row->name) {
		row->name = name;
		row->holders = pool_pointers(contention->query->pool, g_ptr_array_new());
		g_ptr_array_add(contention->rows, row);
	}
	return row;
}

static struct lock_holder *holder_at(struct contention *contention, const struct event *event,
				     const struct name *name)
{
	struct event user = *event;

	user.depth = lock_user_depth(event);

	struct lock_holder *holder =
		pairs_get(contention->holders, name->index, paths_locate(contention->paths, &user),
			  sizeof(*holder));

	holder->name = name;
	return holder;
}

static struct lock_holder *holder_of(const struct lock_use *hold)
{
	return (struct lock_holder *)((uintptr_t)hold->user & ~SELECTED);
}

static bool is_selected(const struct lock_use *hold)
{
	return (uintptr_t)hold->user & SELECTED;
}

static void durations_add(struct durations *durations, uint64_t time)
{
	durations->count++;
	durations->total += time;
	durations->max = max_u64(durations->max, time);
}

static void note_hold(struct contention *contention, const struct lock_use *hold, uint64_t length)
{
	struct lock_holder *holder = holder_of(hold);

	if (!holder->thread)
		g_ptr_array_add(row_of(contention, holder->name)->holders, holder);
	if (holder->thread && length <= holder->longest)
		return;
	holder->thread = hold->thread;
	holder->span = hold->span;
	holder->longest = length;
}

// Return: the index of the blame of @hold, which has been held until @now.
static unsigned find_blame(struct lock *lock, const struct lock_use *hold, uint64_t now)
{
	unsigned at = 0;

	if (!lock->user)
		lock->user = g_array_new(false, true, sizeof(struct blame));
	while (at < lock->user->len &&
	       g_array_index(lock->user, struct blame, at).holder != holder_of(hold))
		at++;
	if (at == lock->user->len)
		g_array_set_size(lock->user, at + 1);

	struct blame *blame = &g_array_index(lock->user, struct blame, at);

	blame->holder = holder_of(hold);
	if (now - hold->since >= blame->longest) {
		blame->hold = *hold;
		blame->longest = now - hold->since;
	}
	return at;
}

static uint64_t *time_before(const struct waiter *waiter, unsigned blame)
{
	if (waiter->before->len <= blame)
		g_array_set_size(waiter->before, blame + 1);
	return &g_array_index(waiter->before, uint64_t, blame);
}

// Charges the time since @lock last changed to its oldest hold.
static void settle(struct contention *contention, struct lock *lock, uint64_t now)
{
	const struct lock_use *hold = lock->waiters->len ? lock_oldest_hold(lock) : NULL;

	if (!hold || contention->query->run->logical)
		return;

	const struct lock_use *own = &contention->locks->waits[hold->thread->index];
	const struct waiter *waiter = &contention->waiters[hold->thread->index];
	unsigned at = find_blame(lock, hold, now);
	uint64_t time = now - lock->changed;

	g_array_index(lock->user, struct blame, at).time += time;
	// A reader that waits beside readers does so for a writer that is ahead of it.
	if (hold->mode == LOCK_SHARED) {
		EACH_POINTER (const struct lock_use, wait, lock->waiters)
			if (wait->mode == LOCK_SHARED && wait != own)
				*time_before(&contention->waiters[wait->thread->index], at) += time;
	}
	if (own->lock != lock)
		return;
	// That hold's own thread waits too, but for another.
	*time_before(waiter, at) += time;
	if ((hold = lock_blocker(own)))
		*time_before(waiter, find_blame(lock, hold, now)) -= time;
}

static void begin_wait(struct contention *contention, const struct lock_use *wait, bool selected)
{
	struct waiter *waiter = &contention->waiters[wait->thread->index];

	if (!waiter->before)
		waiter->before = pool_array(contention->query->pool, uint64_t);
	g_array_set_size(waiter->before, 0);
	if (wait->lock->waiters->len == 1)
		g_clear_pointer(&wait->lock->user, g_array_unref);
	EACH_ELEMENT (const struct blame, blame, wait->lock->user)
		g_array_append_val(waiter->before, blame->time);
	waiter->selected = selected;
}

static void end_wait(struct contention *contention, const struct lock_use *wait,
		     const GArray *blames, uint64_t now)
{
	const struct waiter *waiter = &contention->waiters[wait->thread->index];

	if (!waiter->selected)
		return;
	durations_add(&row_of(contention, wait->name)->waits, now - wait->since);
	for (unsigned at = 0; blames && at < blames->len; at++) {
		const struct blame *blame = &g_array_index(blames, struct blame, at);
		uint64_t time = blame->time - *time_before(waiter, at);

		blame->holder->blocked += time;
		if (time)
			note_hold(contention, &blame->hold, blame->longest);
	}
}

static void end_hold(struct contention *contention, const struct lock_use *hold, uint64_t now)
{
	if (!is_selected(hold))
		return;
	durations_add(&row_of(contention, hold->name)->holds, now - hold->since);
	durations_add(&holder_of(hold)->holds, now - hold->since);
	note_hold(contention, hold, now - hold->since);
}

static void contention_take(void *section, const struct event *event, bool selected)
{
	struct contention *contention = section;
	enum mark_kind kind = event->mark.kind;
	struct lock_use ended;

	if (!mark_is_about_lock(kind))
		return;

	struct lock *lock = locks_find(contention->locks, event);
	const struct lock_use *wait = &contention->locks->waits[event->thread->index];

	if (lock)
		settle(contention, lock, event->time);
	if (kind == MARK_LOCK_GIVE_UP && lock && wait->lock == lock)
		end_wait(contention, wait, lock->user, event->time);

	struct lock_use *begun = locks_take(contention->locks, event, &ended);

	if (kind == MARK_LOCK_WAIT) {
		begin_wait(contention, begun, selected);
	} else if (begun) {
		begun->user =
			(void *)((uintptr_t)holder_at(contention, event, begun->name) | selected);
		if (selected)
			row_of(contention, begun->name)->acquired++;
		if (ended.thread)
			end_wait(contention, &ended, begun->lock->user, event->time);
	} else if (ended.thread) {
		end_hold(contention, &ended, event->time);
	}
}

// Up to when a wait or hold that no mark has ended counts.
static uint64_t open_until(const struct contention *contention, const struct lock_use *use)
{
	uint64_t to = contention->query->selection.to;

	return max_u64(use->since, min_u64(thread_open_until(use->thread), to ? to : UINT64_MAX));
}

// Who holds a lock at the end, and who waits for it, is what a deadlock looks like.
static void count_unfinished(void *key, G_GNUC_UNUSED void *value, void *section)
{
	struct contention *contention = section;
	struct lock *lock = key;
	uint64_t end = UINT64_MAX;

	EACH_POINTER (const struct lock_use, wait, lock->waiters)
		if (lock_wait_lasts(wait))
			end = min_u64(end, open_until(contention, wait));
	if (end != UINT64_MAX && end > lock->changed)
		settle(contention, lock, end);
	EACH_ELEMENT (const struct lock_use, hold, lock->holds) {
		if (is_selected(hold)) {
			row_of(contention, hold->name)->still_held++;
			note_hold(contention, hold, 0);
		}
		// Otherwise it may have ended at any time.
		if (!hold->is_stale && !hold->thread->lost)
			end_hold(contention, hold, open_until(contention, hold));
	}
	EACH_POINTER (const struct lock_use, wait, lock->waiters) {
		if (contention->waiters[wait->thread->index].selected)
			row_of(contention, wait->name)->still_waiting++;
		if (lock_wait_lasts(wait))
			end_wait(contention, wait, lock->user, open_until(contention, wait));
	}
}

static int by_wait(const void *a, const void *b)
{
	const struct lock_row *left = *(struct lock_row *const *)a,
			      *right = *(struct lock_row *const *)b;

	return compare_u64(right->waits.total, left->waits.total)
		       ?: strcmp(left->name->text, right->name->text);
}

static int by_blocked(const void *a, const void *b)
{
	const struct lock_holder *left = *(struct lock_holder *const *)a,
				 *right = *(struct lock_holder *const *)b;

	return compare_u64(right->blocked, left->blocked)
		       ?: compare_u64(right->holds.total, left->holds.total);
}

static bool contention_finish(void *section)
{
	struct contention *contention = section;

	g_hash_table_foreach(contention->locks->by_address, count_unfinished, contention);
	g_ptr_array_sort(contention->rows, by_wait);
	EACH_POINTER (struct lock_row, row, contention->rows) {
		g_ptr_array_sort(row->holders, by_blocked);
		g_ptr_array_extend(contention->ranked, row->holders, NULL, NULL);
	}
	g_ptr_array_sort(contention->ranked, by_blocked);
	return contention->rows->len;
}

const struct section_type lock_section = {
	.marks = 1ull << MARK_LOCK_WAIT | 1ull << MARK_LOCK_ACQUIRE,
	.create = contention_create,
	.take = contention_take,
	.finish = contention_finish,
};
