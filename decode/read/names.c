#include "read/names.h"

#include <inttypes.h>

#include "read/trace.h"

static char *identity(const struct site *site)
{
	if (!site->module)
		return g_strdup_printf("%d %s", site->kind, site->symbol);
	return g_strdup_printf("%d %" PRIx64 " %s", site->kind, site->address,
			       site->module->build_id[0] ? site->module->build_id
							 : site->module->path);
}

static struct name *name_create(struct run *run, const struct site *site)
{
	struct name *name = g_new(struct name, 1);

	*name = (struct name){
		.index = run->names->len,
		.kind = site->kind,
		.text = site->symbol,
		.symbol = site->symbol,
		.file = site->file,
		.line = site->line,
		.module = site->module ? site->module->path : NULL,
	};
	g_ptr_array_add(run->names, name);
	return name;
}

void names_assign(struct run *run, const struct run_options *options)
{
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	(void)options;
	for (unsigned t = 0; t < run->traces->len; t++) {
		const struct trace *trace = run->traces->pdata[t];

		for (unsigned s = 0; s < trace->sites->len; s++) {
			struct site *site = trace->sites->pdata[s];

			if (!site)
				continue;
			char *key = identity(site);

			site->name = g_hash_table_lookup(known, key);
			if (!site->name)
				site->name = name_create(run, site);
			g_hash_table_insert(known, key, site->name);
		}
	}
}
