// The ids of a span in a distributed trace: its own, its trace's and its parent's.
//
// They are hashes of the trace file's random id, the thread's number and the span's, so they differ
// between hosts and are the same on every export. What the program put in a traceparent, or took
// from one, overrides them. That may come after the span's children have ended, so a context stays
// open to change until it is settled, which settles its ancestors too.
#pragma once

#include "replay/event.h"

// Among the flags of a traceparent.
#define TRACE_FLAG_SAMPLED 1u
#define TRACE_FLAG_RANDOM 2u

struct trace_id {
	uint64_t high, low;
};

static inline bool trace_id_equal(struct trace_id a, struct trace_id b)
{
	return a.high == b.high && a.low == b.low;
}

struct span_context {
	// These hold once it is settled. Zero is no span.
	struct trace_id trace;
	uint64_t id, parent_id;
	struct trace_id cause_trace; // the span that it ran under, if that is not its parent
	uint64_t cause_id;
	uint64_t given; // the id that a traceparent last gave it
	bool parent_is_remote;
	bool is_random; // the traceparent that brought its trace id said so

	bool has_trace, settling, settled;
	uint64_t refs;
	uint64_t link; // whose maker is to replace `parent`
	struct span_context *parent;
};

// The spans in which links were made. Only the newest LINKS_MAX are remembered.
#define LINKS_MAX (1u << 19)

struct link_makers {
	GHashTable *by_key;
	GQueue keys;
	GPtrArray *chain; // scratch
	uint64_t unknown; // spans whose link was not found
};

void makers_init(struct link_makers *makers);
void makers_deinit(struct link_makers *makers);

// Never zero, and unique in the run.
uint64_t link_key(const struct thread *thread, uint64_t link);

// @maker may be NULL.
void makers_add(struct link_makers *makers, uint64_t key, struct span_context *maker);

// @parent may be NULL, and @link 0.
struct span_context *context_create(const struct thread *thread, const struct frame *frame,
				    struct span_context *parent, uint64_t link);
void context_release(struct span_context *context);

// The span begins @trace, or joins it under @parent_id.
void context_join(struct span_context *context, struct trace_id trace, uint64_t parent_id);

// The span was named in a traceparent. Return: NULL; or, if it is too late to rename the span, the
// context of a child that must stand in for it.
struct span_context *context_give(struct span_context *context, struct link_makers *makers,
				  struct trace_id trace, uint64_t id);

void context_settle(struct span_context *context, struct link_makers *makers);
