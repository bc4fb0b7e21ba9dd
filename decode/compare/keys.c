#include "compare/keys.h"

#include <inttypes.h>

#include "base/order.h"
#include "symbols/code.h"

struct keying {
	GHashTable *numbers; // from text to key, for both runs
	enum block_matching matching;
	const struct query *query;
	struct keys *keys;
	GHashTable *other_builds;
	bool other_has_blocks;
};

// Takes over @text.
static uint32_t key_for(struct keying *keying, bool is_block, char *text)
{
	uint32_t key = GPOINTER_TO_UINT(g_hash_table_lookup(keying->numbers, text));

	if (!key)
		key = KEY_FIRST + 2 * g_hash_table_size(keying->numbers) + is_block;
	g_hash_table_insert(keying->numbers, text, GUINT_TO_POINTER(key));
	return key;
}

// @function is NULL if no call of it was recorded.
static uint32_t block_key(struct keying *keying, const struct site *block,
			  const struct site *function)
{
	const uint8_t *choices = keying->query->selection.names;
	const char *build = module_build(block->module);

	if (keying->matching == BLOCKS_NEVER || source_is_probe(block->file) ||
	    (choices && function &&
	     choices[function->name->index] & (NAME_HIDDEN | NAME_HIDDEN_BELOW)))
		return KEY_IGNORED;
	if (g_hash_table_contains(keying->other_builds, build))
		return key_for(keying, true,
			       g_strdup_printf("block %s %" PRIx64, build, block->address));
	if (keying->matching == BLOCKS_BY_ADDRESS || !keying->other_has_blocks) {
		keying->keys->skips_blocks = true;
		return KEY_IGNORED;
	}
	if (!function || !block->line)
		return KEY_IGNORED;

	// Code that was inlined from another file does not move with the function.
	int64_t base = g_strcmp0(block->file, function->file) ? 0 : function->line;

	return key_for(keying, true,
		       g_strdup_printf("line %" PRId64 " %s", block->line - base, block->symbol));
}

static int by_place(const void *a, const void *b)
{
	const struct site *left = *(struct site *const *)a, *right = *(struct site *const *)b;

	return strcmp(module_build(left->module), module_build(right->module))
		       ?: compare_u64(left->address, right->address);
}

// The sites of functions and blocks, by build and address.
static GPtrArray *placed_sites(const struct run *run)
{
	GPtrArray *sites = g_ptr_array_new();

	EACH_POINTER (const struct trace, trace, run->traces) {
		EACH_POINTER (struct site, site, trace->sites) {
			if (site->module &&
			    (site->kind == SITE_FUNCTION || site->kind == SITE_BLOCK))
				g_ptr_array_add(sites, site);
		}
	}
	g_ptr_array_sort(sites, by_place);
	return sites;
}

static void assign_blocks(struct keying *keying)
{
	g_autoptr(GPtrArray) sites = placed_sites(keying->query->run);
	g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
	const struct site *previous = NULL, *nearest = NULL;
	struct keys *keys = keying->keys;

	EACH_POINTER (struct site, site, sites)
		if (site->kind == SITE_FUNCTION)
			g_hash_table_insert(functions, (void *)site->symbol, site);
	for (unsigned i = 0; i < sites->len; previous = sites->pdata[i++]) {
		const struct site *site = sites->pdata[i];

		if (site->kind == SITE_FUNCTION) {
			nearest = site;
			continue;
		}
		// A cold part or a clone lies apart from its function.
		const struct site *function =
			nearest && !strcmp(nearest->symbol, site->symbol)
				? nearest
				: g_hash_table_lookup(functions, site->symbol);

		if (function && function == previous)
			keys->opens[site->name->index] = function->name;
		keys->of[site->name->index] = block_key(keying, site, function);
		keys->has_blocks |= keys->of[site->name->index] != KEY_IGNORED;
	}
}

static void assign_calls(struct keying *keying)
{
	const struct run *run = keying->query->run;
	uint32_t *keys = keying->keys->of;

	EACH_POINTER (const struct name, name, run->names) {
		if (name->kind != SITE_BLOCK)
			keys[name->index] =
				key_for(keying, false, g_strconcat("call ", name->key, NULL));
	}
	keys[trace_site(run->traces->pdata[0], SITE_UNKNOWN)->name->index] = KEY_GAP;
	keys[trace_site(run->traces->pdata[0], SITE_OVERFLOW)->name->index] = KEY_GAP;
}

void keys_init(struct keys keys[2], struct query *const pair[2], enum block_matching matching)
{
	g_autoptr(GHashTable) numbers = text_table_create(NULL);

	for (int side = 0; side < 2; side++) {
		const struct run *run = pair[side]->run, *other = pair[!side]->run;
		g_autoptr(GHashTable) builds = run_builds(other);
		struct keying keying = { numbers,     matching, pair[side],
					 &keys[side], builds,   run_has(other, SITE_BLOCK) };

		keys[side] = (struct keys){ pool_new(pair[side]->pool, uint32_t, run->names->len),
					    pool_new(pair[side]->pool, const struct name *,
						     run->names->len) };
		assign_calls(&keying);
		if (run_has(run, SITE_BLOCK))
			assign_blocks(&keying);
	}
}
