#include "policy/subtree.h"

#include <stdatomic.h>

#include "policy/sample.h"
#include "record/probe.h"

static _Atomic uint32_t current_epoch;
static __thread struct subtrees thread_subtrees __attribute__((tls_model("initial-exec")));

static void set_depth(struct subtrees *state, uint32_t depth)
{
	for (uint32_t at = depth; at < state->depth; at++)
		if (state->roots[at].samples)
			sample_set(SAMPLE_OUTSIDE);

	bool was_inside = state->depth;

	atomic_signal_fence(memory_order_seq_cst);
	state->depth = depth;
	atomic_signal_fence(memory_order_seq_cst);
	if (was_inside != !!depth)
		probe_divert(depth);
}

// The innermost root, or NULL.
static struct root *innermost(void)
{
	struct subtrees *state = &thread_subtrees;

	// Relaxed: a thread that is late by a moment follows the old rules for that long.
	if (state->depth &&
	    state->epoch != atomic_load_explicit(&current_epoch, memory_order_relaxed))
		set_depth(state, 0);
	return state->depth ? &state->roots[state->depth - 1] : NULL;
}

static void leave_innermost(void)
{
	set_depth(&thread_subtrees, thread_subtrees.depth - 1);
}

bool subtree_shows(struct verdict verdict)
{
	const struct root *root = innermost();

	return max_u64(verdict.rank, root ? root->rank : 0) & 1 && !sample_is_skipping();
}

bool subtree_enter(struct verdict verdict, uint32_t site, uintptr_t sp)
{
	struct subtrees *state = &thread_subtrees;
	struct root *root = innermost();
	uint32_t around = root ? root->rank : 0;
	struct root entered = { .sp = sp,
				.site = site,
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
	state->epoch = atomic_load_explicit(&current_epoch, memory_order_relaxed);
	// Stored twice: a signal handler may use the slot before the depth claims it.
	root = &state->roots[state->depth];
	*root = entered;
	set_depth(state, state->depth + 1);
	*root = entered;
	if (entered.samples)
		sample_choose();
	return true;
}

void subtree_exit(uint32_t site, uintptr_t sp)
{
	struct root *root = innermost();

	if (!root || root->site != site)
		return;
	if (root->repeats && sp < root->sp)
		root->repeats--;
	else
		leave_innermost();
}

bool subtree_began_at(uintptr_t sp)
{
	const struct root *root = innermost();

	return root && root->sp == sp;
}

void subtree_return(uintptr_t sp)
{
	subtree_unwind(sp, sp + 1);
}

void subtree_unwind(uintptr_t low, uintptr_t high)
{
	for (struct root *root; (root = innermost()) && root->sp >= low && root->sp < high;)
		leave_innermost();
}

void subtree_forget_all(void)
{
	atomic_fetch_add_explicit(&current_epoch, 1, memory_order_relaxed);
}

void subtree_inherit(struct subtrees *heir)
{
	const struct root *root = innermost();

	heir->epoch = thread_subtrees.epoch;
	heir->depth = root && root->rank;
	if (heir->depth)
		heir->roots[0] = (struct root){ .sp = UINTPTR_MAX, .rank = root->rank };
}

void subtree_exchange(struct subtrees *other)
{
	struct subtrees *state = &thread_subtrees;
	uint32_t depth = state->depth, epoch = state->epoch;

	if (!depth && !other->depth)
		return;
	for (uint32_t at = 0; at < max_u64(depth, other->depth); at++) {
		struct root root = state->roots[at];

		state->roots[at] = other->roots[at];
		other->roots[at] = root;
	}
	state->epoch = other->epoch;
	state->depth = other->depth;
	other->epoch = epoch;
	other->depth = depth;
	probe_divert(state->depth);
}
