// Links tie work that runs elsewhere to the span that scheduled it. A handle's first word is the
// link's id and the context's flags. The others are its origin: a W3C trace, or for a back end the
// span that made it.
#include "emit/emit.h"
#include "lifecycle/lifecycle.h"
#include "policy/context.h"

#define IS_RANDOM 4
#define ID_SHIFT 3

rec_link_t rec_link_create(void)
{
	if (!gate_load() || !lifecycle_settle() || !emit_prepare())
		return (rec_link_t){ 0 };

	struct context context = context_get();
	struct link link = { 0, { context.trace[0], context.trace[1] } };

	emit_destination()->make_link(&link);
	return (rec_link_t){ { link.id << ID_SHIFT | (context.is_random ? IS_RANDOM : 0) |
				       context.sample,
			       link.origin[0], link.origin[1] } };
}

static struct link link_of(rec_link_t handle)
{
	return (struct link){ handle.bits[0] >> ID_SHIFT, { handle.bits[1], handle.bits[2] } };
}

// No enter has this bit, so a link is never taken for a remote span.
static uint64_t owner_of(rec_link_t handle)
{
	return handle.bits[0] << 1 | 1;
}

void rec_link(rec_link_t handle)
{
	struct context context = { .sample = handle.bits[0] % IS_RANDOM,
				   .is_random = handle.bits[0] & IS_RANDOM };
	struct link link = link_of(handle);

	if (!handle.bits[0] || !emit_prepare())
		return;
	if (!(link.id & 1))
		memcpy(context.trace, link.origin, sizeof(context.trace));
	context_push(owner_of(handle), context);
	emit_destination()->link(&link, true);
}

void rec_unlink(rec_link_t handle)
{
	struct link link = link_of(handle);

	if (!handle.bits[0] || !emit_prepare())
		return;
	emit_destination()->link(&link, false);
	context_pop(owner_of(handle));
}
