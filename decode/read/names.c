#include "read/names.h"

#include <inttypes.h>

#include "base/order.h"
#include "common/elf/rust.h"
#include "read/changes.h"
#include "read/debug_info.h"
#include "read/spelling.h"
#include "read/titles.h"
#include "symbols/demangle.h"

static char *identity(const struct site *site)
{
	if (!site->module)
		return g_strdup_printf("%d%s %s", site->kind, site->imported ? "i" : "",
				       site->symbol);
	return g_strdup_printf("%d %" PRIx64 " %s", site->kind, site->address,
			       site->module->build_id[0] ? site->module->build_id
							 : site->module->path);
}

// A function of a stripped module is named by its module and offset.
static const char *symbol_of(struct run *run, const struct site *site)
{
	if (site->symbol[0] || !site->module)
		return site->symbol;

	g_autofree char *place = offset_text(site->module->path, site->address);

	return g_string_chunk_insert(run->strings, place);
}

// The hash in a symbol of Rust changes with the compiler and its flags.
const char *name_key(const struct name *name, GStringChunk *strings)
{
	g_autofree char *key = NULL;

	if (name->imported)
		key = g_strconcat(name->symbol, "@import", NULL);
	else if (name->kind == SITE_FUNCTION && rust_is_symbol(text_of(name->symbol)))
		key = demangle_to_full(name->symbol);
	return key ? g_string_chunk_insert(strings, key) : name->symbol;
}

struct name name_of_symbol(const char *symbol, bool full_names, GStringChunk *strings)
{
	struct name name = { .index = NO_NAME, .kind = SITE_FUNCTION };
	g_autofree char *brief = demangle_to_short(symbol);
	g_autofree char *full = full_names ? demangle_to_full(symbol) : NULL;

	name.symbol = g_string_chunk_insert_const(strings, symbol);
	name.brief = g_string_chunk_insert_const(strings, brief);
	name.text = full ? g_string_chunk_insert(strings, full) : name.brief;
	name.shown = name.text;
	name.key = name_key(&name, strings);
	return name;
}

void names_add_symbols(GPtrArray *names, const struct symtab *symtab, struct pool *pool)
{
	GStringChunk *strings = pool_strings(pool);
	Elf64_Sym entry;

	for (size_t i = 0; table_get(symtab->table, i, &entry, sizeof(entry)); i++) {
		if (ELF64_ST_TYPE(entry.st_info) != STT_FUNC)
			continue;
		g_autofree char *symbol = text_to_string(
			symtab_name(symtab, &(struct symbol){ .name = entry.st_name }));
		struct name *name = pool_new(pool, struct name, 1);

		*name = name_of_symbol(symbol, false, strings);
		name_spell_alone(name, strings);
		name->shown = name->spelling.plain;
		g_ptr_array_add(names, name);
	}
}

void names_align(struct run *first, struct run *second)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	g_ptr_array_extend(names, first->names, NULL, NULL);
	g_ptr_array_extend(names, second->names, NULL, NULL);
	spellings_assign(names, &second->options, second->strings);
}

static struct name *name_create(struct run *run, const struct site *site)
{
	struct name *name = g_new(struct name, 1);

	*name = (struct name){
		.index = run->names->len,
		.kind = site->kind,
		.text = site->symbol,
		.shown = site->symbol,
		.symbol = symbol_of(run, site),
		.file = site->file,
		.line = site->line,
		.module = site->module ? site->module->path : NULL,
		.imported = site->imported,
	};
	name->key = name_key(name, run->strings);
	g_ptr_array_add(run->names, name);
	return name;
}

// Adds to @known the names that an earlier call assigned, as happens in a followed run.
static void remember_names(const struct run *run, GHashTable *known)
{
	EACH_POINTER (const struct trace, trace, run->traces) {
		EACH_POINTER (const struct site, site, trace->sites)
			if (site->name)
				g_hash_table_insert(known, identity(site), site->name);
	}
}

bool names_are_due(const struct trace *trace)
{
	EACH_POINTER (const struct site, site, trace->sites)
		if (!site->name)
			return true;
	return trace->changes_placed < trace->changes->len ||
	       trace->weights_placed < trace->weights->len;
}

static void index_names(struct trace *trace)
{
	g_array_set_size(trace->name_indexes, trace->sites->len);
	for (unsigned i = 0; i < trace->sites->len; i++) {
		const struct site *site = trace->sites->pdata[i];

		g_array_index(trace->name_indexes, uint32_t, i) =
			site && i >= SITE_FIRST ? site->name->index : NO_NAME;
	}
}

static int compare_weights(const void *a, const void *b)
{
	const struct weight *left = a, *right = b;
	int order = compare_u64(left->site->name->index, right->site->name->index);

	return order ? order : compare_u64(left->since, right->since);
}

static void place_weights(struct trace *trace)
{
	EACH_ELEMENT (const struct weight, weight, trace->weights)
		weight->site->name->estimated |= weight->unstamped && !trace->is_all_timed;
	g_array_sort(trace->weights, compare_weights);
	trace->weights_placed = trace->weights->len;
}

void names_assign(struct run *run, const struct run_options *options)
{
	g_autoptr(GHashTable) known = text_table_create(NULL);
	g_autoptr(GPtrArray) functions = g_ptr_array_new();

	debug_info_complete(run, options);
	remember_names(run, known);
	EACH_POINTER (struct trace, trace, run->traces) {
		EACH_POINTER (struct site, site, trace->sites) {
			if (site->name)
				continue;
			char *key = identity(site);

			site->name = g_hash_table_lookup(known, key);
			if (!site->name)
				site->name = name_create(run, site);
			g_hash_table_insert(known, key, site->name);
		}
		changes_mark_muted(trace);
		changes_weigh_timing(trace);
		place_weights(trace);
	}
	EACH_POINTER (struct name, name, run->names)
		if (name->kind == SITE_FUNCTION)
			g_ptr_array_add(functions, name);
	titles_assign(functions, options->full_names, run->strings);
	spellings_assign(run->names, options, run->strings);
	for (unsigned i = 0; i < run->traces->len; i++)
		index_names(run->traces->pdata[i]);
}
