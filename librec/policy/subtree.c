#include "policy/subtree.h"

#include <stdatomic.h>

#include "record/probe.h"

struct root {
	uintptr_t sp;
	uint32_t site, rank;
	uint32_t repeats; // calls of the same site that are open inside this one
};

// Only a root that outranks those around it matters, so ranks rise and the depth is bounded.
struct subtrees {
	uint32_t epoch, depth;
	struct root roots[FILTER_SUBTREE_RANKS_MAX];
};

static _Atomic uint32_t current_epoch;
static __thread struct subtrees thread_subtrees __attribute__((tls_model("initial-exec")));

static void set_depth(struct subtrees *state, uint32_t depth)
{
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

	return max_u64(verdict.rank, root ? root->rank : 0) & 1;
}

bool subtree_enter(struct verdict verdict, uint32_t site, uintptr_t sp)
{
	struct subtrees *state = &thread_subtrees;
	struct root *root = innermost();
	struct root entered = { .sp = sp, .site = site, .rank = verdict.root };

	if (root && root->site == site) {
		root->repeats++;
		return true;
	}
	if (verdict.root <= (root ? root->rank : 0) || state->depth == ARRAY_SIZE(state->roots))
		return false;
	state->epoch = atomic_load_explicit(&current_epoch, memory_order_relaxed);
	// Stored twice: a signal handler may use the slot before the depth claims it.
	root = &state->roots[state->depth];
	*root = entered;
	set_depth(state, state->depth + 1);
	*root = entered;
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
