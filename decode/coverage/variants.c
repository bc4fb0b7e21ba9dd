#include "coverage/variants.h"

#include "common/elf/symtab.h"
#include "symbols/demangle.h"

#define THUNK " thunk to "

const char *variant_whole(const char *symbol)
{
	size_t part = symbol_part(text_of(symbol)).size;
	g_autofree char *whole = part ? g_strndup(symbol, strlen(symbol) - part) : NULL;

	return whole ? g_intern_string(whole) : symbol;
}

const char *variant_identity(const char *symbol)
{
	g_autofree char *name = demangle_to_full(variant_whole(symbol));
	const char *thunk = strstr(name, THUNK);

	return g_intern_string(thunk ? thunk + strlen(THUNK) : name);
}

struct variant *variants_create(const struct run *run)
{
	struct variant *variants = g_new0(struct variant, run->names->len);

	EACH_POINTER (const struct name, name, run->names) {
		if (name->kind != SITE_FUNCTION || name->imported)
			continue;

		unsigned rank = 2 * demangle_variant(name->symbol) +
				(symbol_part(text_of(name->symbol)).size > 0);

		variants[name->index] = (struct variant){ rank, variant_identity(name->symbol) };
	}
	return variants;
}

void variants_count_call(uint64_t *calls, const struct variant *variants, const struct event *event)
{
	struct frame *frame = event_frame(event), *parent = event_parent(event);
	const struct variant *inner = &variants[frame->name];

	calls[frame->name]++;
	frame->user = true; // it is counted
	if (inner->rank && parent && parent->user &&
	    variants[parent->name].identity == inner->identity &&
	    variants[parent->name].rank < inner->rank) {
		calls[parent->name]--;
		parent->user = false;
	}
}
