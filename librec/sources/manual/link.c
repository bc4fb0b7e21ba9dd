// Links tie work that runs elsewhere to the span that scheduled it. A link's first word is its id
// and sampling's choice. The others are its W3C trace, or for a back end the span that made it.
#include "sources/manual/link.h"

#include <stdatomic.h>

#include "backend/backend.h"
#include "lifecycle/lifecycle.h"
#include "policy/context.h"
#include "sources/manual/mark.h"

#define SAMPLE_BITS 2
#define OF_BACKEND (1ull << SAMPLE_BITS)
#define ID_SHIFT (SAMPLE_BITS + 1)

static uint64_t next_id(void)
{
	static _Atomic uint64_t last;

	// Relaxed: it only has to differ.
	return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

uint64_t link_make(void)
{
	if (!gate_load() || sample_is_skipping())
		return 0;
	uint64_t id = next_id();

	mark_numbers(MARK_LINK_MADE, 0, &id, 1);
	return id;
}

rec_link_t rec_link_create(void)
{
	if (!gate_load() || !lifecycle_settle())
		return (rec_link_t){ 0 };
	struct context context = context_get();
	rec_link_t link = { { context.sample, context.trace[0], context.trace[1] } };

	if (backend_is_on())
		link.bits[0] |= backend_make_link(&link.bits[1]) << ID_SHIFT | OF_BACKEND;
	else
		link.bits[0] |= link_make() << ID_SHIFT;
	return link;
}

static void announce(rec_link_t link, enum mark_kind kind)
{
	uint64_t id = link.bits[0] >> ID_SHIFT;

	if (id && link.bits[0] & OF_BACKEND)
		backend_link(kind == MARK_LINK, id, &link.bits[1]);
	else if (id)
		mark_numbers(kind, 0, &id, 1);
}

// No enter has this bit, so a link is never taken for a remote span.
static uint64_t owner_of(rec_link_t link)
{
	return link.bits[0] << 1 | 1;
}

void rec_link(rec_link_t link)
{
	struct context context = { .sample = (enum sample_state)(link.bits[0] & (OF_BACKEND - 1)) };

	if (!link.bits[0])
		return;
	if (!(link.bits[0] & OF_BACKEND))
		memcpy(context.trace, &link.bits[1], sizeof(context.trace));
	context_push(owner_of(link), context);
	announce(link, MARK_LINK);
}

void rec_unlink(rec_link_t link)
{
	if (!link.bits[0])
		return;
	announce(link, MARK_UNLINK);
	context_pop(owner_of(link));
}
