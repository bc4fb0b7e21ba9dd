#include "export/collect/span_context.h"

// What a hash is of, so that no two kinds of id are alike.
enum domain {
	DOMAIN_THREAD = 1,
	DOMAIN_TRACE,
	DOMAIN_LINK,
};

// One to one in either argument.
static uint64_t mix(uint64_t seed, uint64_t value)
{
	return mix_u64(seed + value * 0x9e3779b97f4a7c15ull);
}

static uint64_t hash(const struct thread *thread, enum domain domain, uint64_t value)
{
	return mix(mix(thread->trace->info.id, domain), value);
}

static struct lineage *lineage_hold(struct lineage *lineage)
{
	if (lineage)
		lineage->refs++;
	return lineage;
}

void lineage_release(struct lineage *lineage)
{
	while (lineage && !--lineage->refs) {
		struct lineage *parent = lineage->parent;

		g_free(lineage);
		lineage = parent;
	}
}

void makers_init(struct makers *makers)
{
	*makers = (struct makers){
		.by_key = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)lineage_release),
		.chain = g_ptr_array_new(),
	};
}

void makers_deinit(struct makers *makers)
{
	g_hash_table_unref(makers->by_key);
	g_queue_clear(&makers->keys);
	g_ptr_array_unref(makers->chain);
}

uint64_t link_key(const struct thread *thread, uint64_t link)
{
	return max_u64(hash(thread, DOMAIN_LINK, link), 1);
}

void makers_add(struct makers *makers, uint64_t key, struct lineage *maker)
{
	if (makers->keys.length == LINKS_MAX)
		g_hash_table_remove(makers->by_key, g_queue_pop_head(&makers->keys));
	g_queue_push_tail(&makers->keys, GSIZE_TO_POINTER(key));
	g_hash_table_insert(makers->by_key, GSIZE_TO_POINTER(key), lineage_hold(maker));
}

struct lineage *lineage_create(const struct thread *thread, const struct frame *frame,
			       struct lineage *parent, uint64_t link)
{
	struct lineage *lineage = g_new(struct lineage, 1);
	// A frame that stands in for one in a damaged chunk has no number.
	uint64_t number = frame->id ? frame->id : mix(frame->begun, frame->depth);

	*lineage = (struct lineage){
		.id = max_u64(mix(hash(thread, DOMAIN_THREAD, thread->number), number), 1),
		.refs = 1,
		.link = link,
		.parent = lineage_hold(parent),
	};
	// Should it turn out to be a root.
	lineage->trace = (struct trace_id){ hash(thread, DOMAIN_TRACE, lineage->id), lineage->id };
	return lineage;
}

void lineage_join(struct lineage *lineage, struct trace_id trace, uint64_t parent_id)
{
	if (lineage->settled || (!trace.high && !trace.low))
		return;
	lineage->trace = trace;
	lineage->has_trace = true;
	lineage->parent_id = parent_id;
	lineage->parent_is_remote = parent_id;
}

static void follow_link(struct lineage *lineage, struct makers *makers)
{
	void *maker;

	if (!lineage->link ||
	    !g_hash_table_lookup_extended(makers->by_key, GSIZE_TO_POINTER(lineage->link), NULL,
					  &maker))
		return;
	lineage->link = 0;
	if (!maker)
		return;
	lineage_hold(maker);
	lineage_release(lineage->parent);
	lineage->parent = maker;
}

// Lists @lineage and its ancestors in makers->chain, as far as they are not settled.
static void list_unsettled(struct lineage *lineage, struct makers *makers)
{
	g_ptr_array_set_size(makers->chain, 0);
	for (; lineage && !lineage->settled; lineage = lineage->parent) {
		lineage->settling = true;
		g_ptr_array_add(makers->chain, lineage);
		follow_link(lineage, makers);
		// Only a forged trace has links in a circle.
		if (lineage->parent && lineage->parent->settling)
			g_clear_pointer(&lineage->parent, lineage_release);
	}
	for (unsigned i = 0; i < makers->chain->len; i++)
		((struct lineage *)makers->chain->pdata[i])->settling = false;
}

// A root that has no trace of the program's choosing joins the first one that begins below it.
static void offer_to_root(struct lineage *lineage, struct makers *makers, struct trace_id trace)
{
	list_unsettled(lineage, makers);
	for (unsigned i = 0; i < makers->chain->len; i++) {
		lineage = makers->chain->pdata[i];
		if (lineage->has_trace)
			return;
	}
	if (!lineage->parent)
		lineage_join(lineage, trace, 0);
}

struct lineage *lineage_give(struct lineage *lineage, struct makers *makers, struct trace_id trace,
			     uint64_t id)
{
	bool too_late = lineage->settled || lineage->given;

	if (!id || id == lineage->given || (!trace.high && !trace.low))
		return NULL;
	lineage->given = id;
	if (too_late) {
		struct lineage *child = g_new(struct lineage, 1);

		*child = (struct lineage){
			.id = id, .given = id, .refs = 1, .parent = lineage_hold(lineage)
		};
		lineage_join(child, trace, 0);
		return child;
	}
	offer_to_root(lineage, makers, trace);
	lineage->id = id;
	lineage_join(lineage, trace, lineage->parent_id);
	return NULL;
}

static void settle_under_parent(struct lineage *lineage)
{
	const struct lineage *parent = lineage->parent;

	if (!lineage->has_trace)
		lineage->trace = parent->trace;
	if (!lineage->parent_id && trace_id_equal(lineage->trace, parent->trace))
		lineage->parent_id = parent->id;
	if (lineage->parent_id != parent->id) {
		lineage->cause_trace = parent->trace;
		lineage->cause_id = parent->id;
	}
	g_clear_pointer(&lineage->parent, lineage_release);
}

void lineage_settle(struct lineage *lineage, struct makers *makers)
{
	list_unsettled(lineage, makers);
	for (unsigned i = makers->chain->len; i--;) {
		lineage = makers->chain->pdata[i];
		if (lineage->parent)
			settle_under_parent(lineage);
		makers->unknown += lineage->link != 0;
		lineage->settled = true;
	}
}
