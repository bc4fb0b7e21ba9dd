// A *run* is the ops from one way in to the next, and a window lies within one. An exit may be in a
// run that is too short for a patch. That run is then left as it is, and a trampoline gets a *copy*
// of it. The ops that *feed* the run, by jumping or falling into it, are moved and aimed at the
// copy.
//
// That cannot be done where a call returns to the run. Its patch is then a hop, if hops are
// allowed, into a *host*: a window near it that is long enough for a second patch.
#include "plan/windows.h"

#include "base/each.h"
#include "base/order.h"

#define PAGE 4096
#define LINE 64
#define WINDOW_OPS_MAX 8
#define ROLES_NEEDED (ROLE_ENTER | ROLE_EXIT | ROLE_FEEDS)
#define ROLES_SHORT (ROLE_COPY | ROLE_HOP)
#define ROLES_WANTED (ROLES_NEEDED | ROLE_LANDING | ROLE_DIVERT | ROLE_IMPORT | ROLE_LOAD)

// What moving an op costs, next to running it.
#define COST_JUMP 2
#define COST_FAULT 4
#define COST_CALL 32

struct window {
	struct op *first, *last;
};

struct chooser {
	struct survey *survey;
	bool allows_hops, has_hooks;
	GPtrArray *hops;    // the first ops of the function's runs that need a host
	GPtrArray *pending; // ops that need a window, and are not yet known to have room
	GArray *jumps;      // of the function: the index of the target above that of the jump
};

void windows_avoid_straddling(struct survey *survey)
{
	for (struct op *op = survey->ops; op < survey->ops + survey->op_count; op++)
		if (op->address % LINE == LINE - 1 || op->address % PAGE + PLAN_PATCH_MAX > PAGE)
			op->traits |= TRAIT_STRADDLES;
}

// Whether @op is in the same run as the one before it.
static bool continues_run(const struct op *op)
{
	return !op->ways && op_goes_on(op - 1) && op[-1].part == op->part;
}

static bool is_movable(const struct op *op)
{
	return !(op->traits & TRAIT_PINNED);
}

static bool has_room(struct window window, uint32_t size)
{
	const struct op *last = window.last;
	uint32_t end = window.first->address + size;

	while (op_end(last) < end && last[1].kind == OP_PADDING)
		last++;
	return op_end(last) >= end;
}

// The shortest window that begins at @first and holds @op. It is empty if there is none.
static struct window window_from(struct op *first, struct op *op)
{
	struct window window = { first, op };

	if (first->traits & TRAIT_STRADDLES)
		return (struct window){ 0 };
	while (!has_room(window, PLAN_JUMP_SIZE)) {
		window.last++;
		if (!continues_run(window.last) || !is_movable(window.last))
			return (struct window){ 0 };
	}
	return window;
}

static unsigned cost_of(struct window window)
{
	unsigned cost = op_goes_on(window.last) ? COST_JUMP : 0;

	if (window_is_import(window.first, window.last))
		return 0;
	for (const struct op *op = window.first; op <= window.last; op++)
		cost += 1 + (op->traits & TRAIT_MAY_FAULT ? COST_FAULT : 0) +
			(op->kind == OP_BRANCH ? COST_JUMP : 0) + (op_is_call(op) ? COST_CALL : 0);
	return cost;
}

// Either may be empty.
static struct window cheaper(struct window one, struct window other)
{
	return other.first && (!one.first || cost_of(other) < cost_of(one)) ? other : one;
}

static struct window best_window(struct op *op)
{
	struct window best = { 0 };

	for (struct op *first = op; op - first < WINDOW_OPS_MAX && is_movable(first); first--) {
		best = cheaper(best, window_from(first, op));
		if (!continues_run(first))
			break;
	}
	return best;
}

// The run of @op, if it is short and can be moved.
static struct window run_of(struct op *op)
{
	struct window run = { op, op };

	while (continues_run(run.first) && op - run.first < WINDOW_OPS_MAX)
		run.first--;
	while (continues_run(run.last + 1) && run.last - op < WINDOW_OPS_MAX)
		run.last++;
	if (continues_run(run.first) || continues_run(run.last + 1))
		return (struct window){ 0 };
	for (op = run.first; op <= run.last; op++)
		if (!is_movable(op))
			return (struct window){ 0 };
	return run;
}

static void list_jumps(struct chooser *chooser, struct part *leader)
{
	EACH_JOINED (part, leader) {
		EACH_OP (op, chooser->survey, part) {
			uint64_t jump =
				(uint64_t)op->to << 32 | (uint64_t)(op - chooser->survey->ops);

			if (op_is_direct_jump(op))
				g_array_append_val(chooser->jumps, jump);
		}
	}
	g_array_sort(chooser->jumps, compare_u64_at);
}

static void add_feeder(struct chooser *chooser, struct op *op)
{
	op->roles |= ROLE_FEEDS;
	g_ptr_array_add(chooser->pending, op);
}

static void add_feeders(struct chooser *chooser, struct op *first)
{
	const uint64_t *jumps = (const uint64_t *)(void *)chooser->jumps->data;
	struct op *ops = chooser->survey->ops;
	uint64_t index = (uint64_t)(first - ops);
	size_t low = 0, high = chooser->jumps->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (jumps[middle] >> 32 < index)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < chooser->jumps->len && jumps[low] >> 32 == index; low++)
		add_feeder(chooser, &ops[(uint32_t)jumps[low]]);
	if (op_goes_on(first - 1) && first[-1].part == first->part)
		add_feeder(chooser, first - 1);
}

static void give_role(struct window window, enum op_role role)
{
	for (struct op *op = window.first; op <= window.last; op++)
		op->roles |= role;
}

// Return: false if @op, which has no window, can have neither a copy nor a hop.
static bool shorten(struct chooser *chooser, struct part *leader, struct op *op)
{
	struct window run = run_of(op);

	if (!run.first)
		return false;
	if (run.first->ways == WAY_BRANCH) {
		give_role(run, ROLE_COPY);
		if (!chooser->jumps->len)
			list_jumps(chooser, leader);
		add_feeders(chooser, run.first);
		return true;
	}
	give_role(run, ROLE_HOP);
	g_ptr_array_add(chooser->hops, run.first);
	return chooser->allows_hops && has_room(run, PLAN_HOP_SIZE);
}

// The shortest host that begins at @first. It is empty if there is none.
static struct window host_from(struct op *first)
{
	uint32_t spare = first->address + PLAN_JUMP_SIZE;

	for (struct op *last = first; last == first || continues_run(last); last++) {
		if (!is_movable(last) || last->kind == OP_PADDING ||
		    last->roles & (ROLES_SHORT | ROLE_HOSTS))
			break;
		if (op_end(last) >= spare + PLAN_JUMP_SIZE)
			return (struct window){ first, last };
	}
	return (struct window){ 0 };
}

// The hop leads to what comes just after the host's own patch.
static bool find_host(struct survey *survey, struct op *hop)
{
	int64_t middle = (int64_t)hop->address + PLAN_HOP_SIZE - PLAN_JUMP_SIZE;
	struct window best = { 0 };
	struct op *op = hop;

	while (op[-1].part == hop->part && op[-1].address >= middle + INT8_MIN)
		op--;
	for (; op->part == hop->part && op->address <= middle + INT8_MAX; op++)
		best = cheaper(best, host_from(op));
	if (!best.first)
		return false;
	give_role(best, ROLE_HOSTS);
	g_hash_table_insert(survey->hops, GUINT_TO_POINTER(hop->address),
			    GUINT_TO_POINTER(best.first->address + PLAN_JUMP_SIZE));
	return true;
}

// Finds the runs that are too short. Return: why the function cannot be traced, if it cannot.
static enum doubt make_room(struct chooser *chooser, struct part *leader)
{
	g_ptr_array_set_size(chooser->pending, 0);
	g_ptr_array_set_size(chooser->hops, 0);
	g_array_set_size(chooser->jumps, 0);
	EACH_JOINED (part, leader) {
		EACH_OP (op, chooser->survey, part) {
			if (op->roles & ROLE_ENTER && !best_window(op).first)
				return DOUBT_ENTRY_ROOM;
			if (op->roles & ROLE_EXIT)
				g_ptr_array_add(chooser->pending, op);
		}
	}
	for (size_t i = 0; i < chooser->pending->len; i++) {
		struct op *op = chooser->pending->pdata[i];

		if (!(op->roles & ROLES_SHORT) && !best_window(op).first &&
		    !shorten(chooser, leader, op))
			return DOUBT_EXIT_ROOM;
	}
	EACH_POINTER (struct op, hop, chooser->hops)
		if (!find_host(chooser->survey, hop))
			return DOUBT_EXIT_ROOM;
	return DOUBT_NONE;
}

// @window may be empty. One that meets the window before it becomes a part of that.
static void take_window(struct window window)
{
	if (!window.first)
		return;
	// It may reach back over all of an earlier window.
	for (struct op *inner = window.first + 1; inner <= window.last; inner++)
		inner->roles &= ~ROLE_FIRST;
	if (!(window.first->roles & ROLE_MOVED) &&
	    !(continues_run(window.first) && window.first[-1].roles & ROLE_MOVED))
		window.first->roles |= ROLE_FIRST;
	give_role(window, ROLE_MOVED);
}

static void take_windows(struct survey *survey, struct part *part)
{
	EACH_OP (op, survey, part) {
		if (op->roles & ROLE_MOVED)
			continue;
		if (op->roles & (ROLES_SHORT | ROLE_HOSTS))
			take_window((struct window){ op, op });
		else if (op->roles & ROLES_WANTED)
			take_window(best_window(op));
	}
}

// To replace one whole op is safe even where ways in are unknown.
static void take_single_ops(struct survey *survey, struct part *part)
{
	EACH_OP (op, survey, part) {
		op->roles &= ~ROLE_LANDING;
		if (op->roles & ROLE_DIVERT)
			take_window(best_window(op));
		else if ((window_is_import(op, op) || op->roles == ROLE_LOAD) &&
			 !(op->roles & ROLE_MOVED) &&
			 !(op->traits & (TRAIT_PINNED | TRAIT_STRADDLES)))
			op->roles |= ROLE_FIRST | ROLE_MOVED;
	}
}

// A loop may begin within the first bytes of a diverted function. The jumps that close it are then
// moved, and aimed into the trampoline.
static void clear_entry(struct survey *survey, struct part *part, struct op *entry)
{
	for (struct op *inner = entry + 1;
	     inner->part == entry->part && inner->address < entry->address + PLAN_JUMP_SIZE;
	     inner++) {
		bool can_move = inner->ways == WAY_BRANCH;

		// A jump from another part would stay, and lead into the middle of the patch.
		for (struct op *op = survey->ops; op < survey->ops + survey->op_count; op++)
			if (op_is_direct_jump(op) && op->target == inner->address)
				can_move &= op->part == entry->part && best_window(op).first;
		if (!can_move)
			continue;

		struct op before = *inner;

		inner->ways = 0;
		if (!window_from(entry, entry).first) {
			*inner = before;
			return;
		}
		inner->roles |= ROLE_INNER;
		EACH_OP (op, survey, part)
			if (op_is_direct_jump(op) && op->target == inner->address)
				op->roles |= ROLE_FEEDS;
	}
}

static void take_all_windows(struct survey *survey, struct part *part)
{
	if (part->diversion)
		EACH_OP (op, survey, part)
			if (op->roles & ROLE_DIVERT && !best_window(op).first)
				clear_entry(survey, part, op);
	take_windows(survey, part);
}

// Any call may be that of a hook, whose bytes the library changes.
static void pin_calls(struct survey *survey, struct part *leader)
{
	EACH_JOINED (part, leader)
		EACH_OP (op, survey, part)
			if (op_is_call(op) && !(op->roles & ROLE_IMPORT))
				op->traits |= TRAIT_PINNED;
}

static void choose_for(struct chooser *chooser, struct part *leader)
{
	struct survey *survey = chooser->survey;
	bool is_free = !chooser->has_hooks || (leader->head && leader->head->is_chosen);

	if (is_free && chooser->has_hooks)
		pin_calls(survey, leader);
	if (!leader->doubt)
		leader->doubt = make_room(chooser, leader);
	EACH_JOINED (part, leader) {
		if (leader->doubt)
			EACH_OP (op, survey, part)
				op->roles &= ~(ROLES_NEEDED | ROLES_SHORT | ROLE_HOSTS);
		if (is_free && leader->doubt < DOUBT_JUMP)
			take_all_windows(survey, part);
		else if (leader->doubt < DOUBT_DATA)
			take_single_ops(survey, part);
	}
}

void windows_choose(struct survey *survey, bool allows_hops, bool has_hooks)
{
	g_autoptr(GPtrArray) hops = g_ptr_array_new();
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	g_autoptr(GArray) jumps = g_array_new(false, false, sizeof(uint64_t));
	struct chooser chooser = { survey, allows_hops, has_hooks, hops, pending, jumps };

	EACH_ELEMENT (struct part, part, survey->parts)
		if (part->leader == part)
			choose_for(&chooser, part);
}
