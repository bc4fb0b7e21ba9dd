#include "policy/subtree.h"

// An epoch counts changes of the rules in these units, and other changes in ones.
#define EPOCH_RULES (1u << 16)

_Atomic uint32_t subtree_epoch = EPOCH_RULES;
static _Atomic uint32_t top_shown_rank;
static const struct root *top_of(const struct subtrees *state)
{
	return state->depth ? &state->roots[state->depth - 1] : NULL;
}

static bool hides(const struct subtrees *state)
{
	const struct root *root = top_of(state);

	return root && (root->skips || (root->rank && !(root->rank & 1)));
}

static bool shows(const struct subtrees *state)
{
	return state->depth && top_of(state)->rank & 1 && !hides(state);
}

static uint32_t view_of(const struct subtrees *state)
{
	const struct root *root = top_of(state);

	if (!root)
		return VIEW_OUTSIDE;
	if (root->skips || (root->rank > top_shown_rank && !(root->rank & 1)))
		return state->epoch;
	return VIEW_INSIDE;
}

// Brings what probes and hooks read up to date with the roots.
static void publish(struct subtrees *state)
{
	const struct root *root = top_of(state);
	bool hid = state->hides, showed = state->shows;

	self.view = view_of(state);
	self.view_sp = root && root->by_hand ? root->sp : UINTPTR_MAX;
	state->hides = hides(state);
	state->shows = shows(state);
	if (hid != state->hides || showed != state->shows)
		self_aim_probes();
}

static void set_depth(struct subtrees *state, uint32_t depth)
{
	for (uint32_t at = depth; at < state->depth; at++)
		if (state->roots[at].samples)
			sample_set(SAMPLE_OUTSIDE);
	self.view = VIEW_INSIDE;
	atomic_signal_fence(memory_order_seq_cst);
	state->depth = depth;
	atomic_signal_fence(memory_order_seq_cst);
	publish(state);
}

void subtree_catch_up(uint32_t epoch)
{
	struct subtrees *state = &self.flow->subtrees;
	bool new_rules = epoch / EPOCH_RULES != state->epoch / EPOCH_RULES;
	uint32_t kept = 0;

	state->epoch = epoch;
	for (uint32_t at = 0; at < state->depth; at++) {
		struct root root = state->roots[at];

		if (root.samples && !root.by_hand &&
		    (new_rules || sample_get() == SAMPLE_SKIPPED)) {
			sample_set(SAMPLE_OUTSIDE);
			continue;
		}
		root.rank = new_rules ? 0 : root.rank;
		if (root.rank || root.samples)
			state->roots[kept++] = root;
	}
	state->depth = kept;
	publish(state);
}

static void leave_innermost(void)
{
	set_depth(&self.flow->subtrees, self.flow->subtrees.depth - 1);
}

bool subtree_is_skipped(void)
{
	subtree_innermost();
	return sample_is_skipping();
}

bool subtree_enter(struct verdict verdict, uint32_t site, uintptr_t sp, bool by_hand)
{
	// This is a signal handler, and the thread is between two flows.
	if (self.switching)
		return false;
	struct subtrees *state = &self.flow->subtrees;
	struct root *root = subtree_innermost();
	uint32_t around = root ? root->rank : 0;
	struct root entered = { .sp = sp,
				.site = site,
				.by_hand = by_hand,
				.rank = (uint32_t)max_u64(verdict.root, around),
				.samples = verdict.samples && sample_get() == SAMPLE_OUTSIDE &&
					   max_u64(verdict.rank, around) & 1 };

	if (root && root->site == site) {
		root->repeats++;
		return true;
	}
	if ((verdict.root <= around && !entered.samples) ||
	    state->depth == ARRAY_SIZE(state->roots))
		return false;
	state->epoch = atomic_load_explicit(&subtree_epoch, memory_order_relaxed);
	// Stored twice: a signal handler may use the slot before the depth claims it.
	root = &state->roots[state->depth];
	*root = entered;
	set_depth(state, state->depth + 1);
	*root = entered;
	if (entered.samples)
		sample_choose();
	root->skips = entered.samples && sample_is_skipping();
	publish(state);
	return true;
}

void subtree_exit(uint32_t site, uintptr_t sp)
{
	struct root *root = subtree_innermost();

	if (!root || !site || root->site != site || self.switching)
		return;
	if (root->repeats && sp < root->sp)
		root->repeats--;
	else
		leave_innermost();
}

void subtree_unwind(uintptr_t low, uintptr_t high)
{
	for (struct root *root; (root = subtree_innermost()) && root->sp >= low && root->sp < high;)
		leave_innermost();
}

void subtree_forget_all(uint32_t top_shown)
{
	// Relaxed: see subtree_innermost(). The lock keeps other writers out.
	uint32_t epoch = atomic_load_explicit(&subtree_epoch, memory_order_relaxed) + EPOCH_RULES;

	top_shown_rank = top_shown;
	// After a wrap, it must not pass for one of the other views.
	atomic_store_explicit(&subtree_epoch, (uint32_t)max_u64(epoch, EPOCH_RULES),
			      memory_order_relaxed);
}

void subtree_note_change(void)
{
	// Relaxed: see subtree_innermost(). The lock keeps other writers out.
	uint32_t epoch = atomic_load_explicit(&subtree_epoch, memory_order_relaxed);

	atomic_store_explicit(&subtree_epoch,
			      epoch - epoch % EPOCH_RULES + (epoch + 1) % EPOCH_RULES,
			      memory_order_relaxed);
}

void subtree_inherit(struct flow *task)
{
	const struct root *root = subtree_innermost();

	task->subtrees.epoch = self.flow->subtrees.epoch;
	task->subtrees.depth = root && root->rank;
	if (task->subtrees.depth)
		task->subtrees.roots[0] = (struct root){ .sp = UINTPTR_MAX, .rank = root->rank };
	task->view = view_of(&task->subtrees);
	task->subtrees.hides = hides(&task->subtrees);
	task->subtrees.shows = shows(&task->subtrees);
}
