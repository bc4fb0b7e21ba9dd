#include "code/loads.h"

#include "code/detour.h"
#include "common/format/record.h"
#include "recording/registry.h"

_Static_assert(offsetof(struct loads, plain) == LOADS_PLAIN &&
		       offsetof(struct loads, plain_size) == LOADS_PLAIN_SIZE &&
		       offsetof(struct plain_load, mark) == PLAIN_MARK &&
		       offsetof(struct plain_load, mask) == PLAIN_MASK &&
		       offsetof(struct plain_load, sign) == PLAIN_SIGN &&
		       offsetof(struct plain_load, place) == PLAIN_PLACE &&
		       sizeof(struct plain_load) == PLAIN_SIZE,
	       "see loads.h");

static bool is_plain(const struct load *load)
{
	return load->source == SOURCE_REGISTER && load->form <= LOAD_INT && !load->reads &&
	       !load->shift && !load->enumerators;
}

static struct plain_load plain_of(const struct load *load)
{
	uint64_t type = load->form == LOAD_INT ? VALUE_INT : VALUE_UINT;

	return (struct plain_load){
		record_make_mark(MARK_ATTR, load->key, 2 * sizeof(uint64_t)) |
			(type + 1) << RECORD_TYPES_SHIFT,
		UINT64_MAX >> (64 - load->bits),
		(uint64_t)(load->form == LOAD_INT) << (load->bits - 1),
		place_of_register((unsigned)load->number),
	};
}

// @plain has room for each of the captures' loads.
static struct loads loads_of(const struct captures *captures, size_t first, size_t count,
			     struct plain_load *plain)
{
	struct loads loads = { plain + first, count * PLAIN_SIZE, captures, captures->loads + first,
			       count };

	for (size_t i = first; i < first + count; i++) {
		if (is_plain(&captures->loads[i]))
			plain[i] = plain_of(&captures->loads[i]);
		else
			loads.plain = NULL;
	}
	return loads;
}

struct module_loads *module_loads_create(struct text bytes)
{
	struct module_loads *all = bytes.size ? code_alloc(sizeof(*all) + bytes.size) : NULL;

	if (!all)
		return NULL;

	struct captures *captures = &all->captures;

	memcpy(all + 1, bytes.data, bytes.size);
	if (!captures_open(captures, all + 1, bytes.size))
		return NULL;

	struct plain_load *plain = code_alloc(captures->head.loads * sizeof(*plain));

	all->loads = code_alloc(2 * sizeof(*all->loads) * captures->head.captures);
	if (!plain || !all->loads)
		return NULL;
	for (size_t i = 0; i < captures->head.loads; i++) {
		struct load *load = &captures->loads[i];
		struct site_entry key = { .kind = SITE_LABEL,
					  .name = text_of(captures->strings + load->key) };

		load->key = registry_add_site(&key);
	}
	for (size_t i = 0; i < captures->head.captures; i++) {
		const struct capture *each = &captures->captures[i];

		all->loads[2 * i] = loads_of(captures, each->first_load, each->arguments, plain);
		all->loads[2 * i + 1] = loads_of(captures, each->first_load + each->arguments,
						 each->results, plain);
	}
	return all;
}

const struct loads *loads_find(const struct module *module, uintptr_t address, bool is_exit,
			       bool *is_replaced)
{
	const struct module_loads *all = module->loads;
	const struct capture *capture =
		all ? captures_find(&all->captures, address - module->bias) : NULL;

	*is_replaced = capture && capture->replaces_hooks && module->has_trampolines;
	if (!capture)
		return NULL;

	const struct loads *loads = &all->loads[2 * (capture - all->captures.captures) + is_exit];

	return loads->count ? loads : NULL;
}
