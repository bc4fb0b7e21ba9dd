#include "export/collect/span_context.h"

// What a hash is of, so that no two kinds of id are alike.
enum domain {
	DOMAIN_THREAD = 1,
	DOMAIN_TRACE,
	DOMAIN_LINK,
};

// For a fixed value of either argument, no two values of the other give the same result.
static uint64_t mix(uint64_t seed, uint64_t value)
{
	return mix_u64(seed + value * 0x9e3779b97f4a7c15ull);
}

static uint64_t hash(const struct thread *thread, enum domain domain, uint64_t value)
{
	return mix(mix(thread->trace->info.id, domain), value);
}

static struct span_context *context_hold(struct span_context *context)
{
	if (context)
		context->refs++;
	return context;
}

void context_release(struct span_context *context)
{
	while (context && !--context->refs) {
		struct span_context *parent = context->parent;

		g_free(context);
		context = parent;
	}
}

void makers_init(struct link_makers *makers)
{
	*makers = (struct link_makers){
		.by_key = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)context_release),
		.chain = g_ptr_array_new(),
	};
}

void makers_deinit(struct link_makers *makers)
{
	g_hash_table_unref(makers->by_key);
	g_queue_clear(&makers->keys);
	g_ptr_array_unref(makers->chain);
}

uint64_t link_key(const struct thread *thread, uint64_t link)
{
	return max_u64(hash(thread, DOMAIN_LINK, link), 1);
}

void makers_add(struct link_makers *makers, uint64_t key, struct span_context *maker)
{
	if (makers->keys.length == LINKS_MAX)
		g_hash_table_remove(makers->by_key, g_queue_pop_head(&makers->keys));
	g_queue_push_tail(&makers->keys, GSIZE_TO_POINTER(key));
	g_hash_table_insert(makers->by_key, GSIZE_TO_POINTER(key), context_hold(maker));
}

struct span_context *context_create(const struct thread *thread, const struct frame *frame,
				    struct span_context *parent, uint64_t link)
{
	struct span_context *context = g_new(struct span_context, 1);
	// A frame that stands in for one in a damaged chunk has no number.
	uint64_t number = frame->id ? frame->id : mix(frame->begun, frame->depth);

	*context = (struct span_context){
		.id = max_u64(mix(hash(thread, DOMAIN_THREAD, thread->number), number), 1),
		.refs = 1,
		.link = link,
		.parent = context_hold(parent),
	};
	// This trace id is used only if the span turns out to be a root.
	context->trace = (struct trace_id){ hash(thread, DOMAIN_TRACE, context->id), context->id };
	return context;
}

void context_join(struct span_context *context, struct trace_id trace, uint64_t parent_id)
{
	if (context->settled || (!trace.high && !trace.low))
		return;
	context->trace = trace;
	context->has_trace = true;
	context->parent_id = parent_id;
	context->parent_is_remote = parent_id;
}

static void follow_link(struct span_context *context, struct link_makers *makers)
{
	void *maker;

	if (!context->link ||
	    !g_hash_table_lookup_extended(makers->by_key, GSIZE_TO_POINTER(context->link), NULL,
					  &maker))
		return;
	context->link = 0;
	if (!maker)
		return;
	context_hold(maker);
	context_release(context->parent);
	context->parent = maker;
}

// Lists @context and its ancestors in makers->chain, as far as they are not settled.
static void list_unsettled(struct span_context *context, struct link_makers *makers)
{
	g_ptr_array_set_size(makers->chain, 0);
	for (; context && !context->settled; context = context->parent) {
		context->settling = true;
		g_ptr_array_add(makers->chain, context);
		follow_link(context, makers);
		// Only a forged trace has links in a circle.
		if (context->parent && context->parent->settling)
			g_clear_pointer(&context->parent, context_release);
	}
	EACH_POINTER (struct span_context, listed, makers->chain)
		listed->settling = false;
}

// If the program gave the root no trace id, the root joins the first trace that begins below it.
static void offer_to_root(struct span_context *context, struct link_makers *makers,
			  struct trace_id trace)
{
	list_unsettled(context, makers);
	for (unsigned i = 0; i < makers->chain->len; i++) {
		context = makers->chain->pdata[i];
		if (context->has_trace)
			return;
	}
	if (!context->parent)
		context_join(context, trace, 0);
}

struct span_context *context_give(struct span_context *context, struct link_makers *makers,
				  struct trace_id trace, uint64_t id)
{
	bool too_late = context->settled || context->given;

	if (!id || id == context->given || (!trace.high && !trace.low))
		return NULL;
	context->given = id;
	if (too_late) {
		struct span_context *child = g_new(struct span_context, 1);

		*child = (struct span_context){
			.id = id, .given = id, .refs = 1, .parent = context_hold(context)
		};
		context_join(child, trace, 0);
		return child;
	}
	offer_to_root(context, makers, trace);
	context->id = id;
	context_join(context, trace, context->parent_id);
	return NULL;
}

static void settle_under_parent(struct span_context *context)
{
	const struct span_context *parent = context->parent;

	if (!context->has_trace)
		context->trace = parent->trace;
	if (!context->parent_id && trace_id_equal(context->trace, parent->trace))
		context->parent_id = parent->id;
	if (!context->parent_is_remote && trace_id_equal(context->trace, parent->trace))
		context->is_random = parent->is_random;
	if (context->parent_id != parent->id) {
		context->cause_trace = parent->trace;
		context->cause_id = parent->id;
	}
	g_clear_pointer(&context->parent, context_release);
}

void context_settle(struct span_context *context, struct link_makers *makers)
{
	list_unsettled(context, makers);
	for (unsigned i = makers->chain->len; i--;) {
		context = makers->chain->pdata[i];
		if (context->parent)
			settle_under_parent(context);
		makers->unknown += context->link != 0;
		context->settled = true;
	}
}
