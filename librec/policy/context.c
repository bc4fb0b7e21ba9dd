#include "policy/context.h"

#include <stdatomic.h>
#include <string.h>

static __thread struct contexts contexts __attribute__((tls_model("initial-exec")));

struct context context_get(void)
{
	struct context context = contexts.now;

	context.sample = sample_get();
	return context;
}

static void context_set(struct context context)
{
	contexts.now = context;
	sample_set(context.sample);
}

void context_push(uint64_t owner, struct context context)
{
	uint32_t at = contexts.depth;

	if (at == CONTEXT_DEPTH_MAX) {
		at--;
		memmove(contexts.saved + 1, contexts.saved + 2, (at - 1) * sizeof(*contexts.saved));
		memset(contexts.saved[1].before.trace, 0, sizeof(context.trace));
	}
	// The slot is claimed first, so that a signal handler takes the next.
	contexts.depth = at + 1;
	atomic_signal_fence(memory_order_seq_cst);
	contexts.saved[at].owner = owner;
	contexts.saved[at].before = context_get();
	context_set(context);
}

void context_pop(uint64_t owner)
{
	for (uint32_t at = contexts.depth; at--;) {
		if (contexts.saved[at].owner != owner)
			continue;
		context_set(contexts.saved[at].before);
		atomic_signal_fence(memory_order_seq_cst);
		contexts.depth = at;
		return;
	}
}

void context_exchange(struct contexts *other)
{
	struct contexts own = contexts;

	own.now.sample = sample_get();
	contexts = *other;
	sample_set(other->now.sample);
	*other = own;
}
