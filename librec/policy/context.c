#include "policy/context.h"

struct context context_get(void)
{
	const struct contexts *contexts = &self.flow->contexts;

	return (struct context){ { contexts->trace[0], contexts->trace[1] },
				 sample_get(),
				 contexts->is_random };
}

static void context_set(struct contexts *contexts, struct context context)
{
	contexts->trace[0] = context.trace[0];
	contexts->trace[1] = context.trace[1];
	contexts->is_random = context.is_random;
	sample_set(context.sample);
}

void context_push(uint64_t owner, struct context context)
{
	struct contexts *contexts = &self.flow->contexts;
	uint32_t at = contexts->depth;

	if (at == CONTEXT_DEPTH_MAX) {
		for (at = 1; at < CONTEXT_DEPTH_MAX - 1; at++)
			contexts->saved[at] = contexts->saved[at + 1];
		contexts->saved[1].before.trace[0] = contexts->saved[1].before.trace[1] = 0;
		contexts->saved[1].before.is_random = false;
	}
	// The slot is claimed first, so that a signal handler takes the next.
	contexts->depth = at + 1;
	atomic_signal_fence(memory_order_seq_cst);
	contexts->saved[at].owner = owner;
	contexts->saved[at].before = context_get();
	context_set(contexts, context);
}

void context_pop(uint64_t owner)
{
	struct contexts *contexts = &self.flow->contexts;

	for (uint32_t at = contexts->depth; at--;) {
		if (contexts->saved[at].owner != owner)
			continue;
		context_set(contexts, contexts->saved[at].before);
		atomic_signal_fence(memory_order_seq_cst);
		contexts->depth = at;
		return;
	}
}
