#include "read/entries.h"

#include "read/plans.h"

#define MODULES_MAX (1u << 20)

static const char *optional_string(struct run *run, struct text text)
{
	return text.size ? run_string(run, text) : NULL;
}

static struct site *add_site(struct trace *trace, uint32_t id, enum site_kind kind,
			     const char *symbol)
{
	struct site *site = g_new(struct site, 1);

	*site = (struct site){ .id = id, .kind = kind, .symbol = symbol, .level = 1 };
	if (id >= trace->sites->len)
		g_ptr_array_set_size(trace->sites, (int)id + 1);
	trace->sites->pdata[id] = site;
	return site;
}

void entries_init(struct trace *trace)
{
	add_site(trace, SITE_UNKNOWN, SITE_SPAN, "(unknown)");
	add_site(trace, SITE_OVERFLOW, SITE_SPAN, "(too many names)");
}

static void *element(const GPtrArray *array, uint64_t index)
{
	return index < array->len ? array->pdata[index] : NULL;
}

// The entry's module and address are those of the caller's slot, and say nothing of the function.
static void make_import(struct run *run, struct site *site)
{
	if (!site->symbol[0] && site->module) {
		g_autofree char *slot = offset_text(site->module->path, site->address);

		site->symbol = run_string(run, text_of(slot));
	}
	site->imported = true;
	site->module = NULL;
	site->address = 0;
	site->file = NULL;
	site->line = 0;
}

static bool take_site(struct trace *trace, struct text bytes)
{
	struct site_entry entry;

	if (!schema_get(bytes, &site_entry_schema, &entry) || entry.id >= SITE_MAX)
		return false;
	if (element(trace->sites, entry.id))
		return true;
	struct site *site =
		add_site(trace, (uint32_t)entry.id,
			 entry.kind > SITE_BLOCK ? SITE_LABEL : (enum site_kind)entry.kind,
			 run_string(trace->run, entry.name));

	site->file = optional_string(trace->run, entry.file);
	site->line = (uint32_t)entry.line;
	site->function = optional_string(trace->run, entry.function);
	site->module = element(trace->modules, entry.module);
	site->address = entry.address;
	site->caller_module = element(trace->modules, entry.caller_module);
	site->caller_address = entry.caller_address;
	site->level = (uint32_t)CLAMP(entry.level, 1, 5);
	site->scope = optional_string(trace->run, entry.scope);
	site->version = optional_string(trace->run, entry.version);
	if (entry.imported && site->kind == SITE_FUNCTION)
		make_import(trace->run, site);
	return true;
}

static bool take_module(struct trace *trace, struct text bytes)
{
	struct module_entry entry;

	if (!schema_get(bytes, &module_entry_schema, &entry) || entry.id >= MODULES_MAX)
		return false;
	if (!entry.id || element(trace->modules, entry.id))
		return true;
	g_autofree char *hex = text_to_hex(entry.build_id);
	struct module *module = g_new0(struct module, 1);

	module->path = run_string(trace->run, entry.path);
	module->build_id = run_string(trace->run, text_of(hex));
	module->recorded_real_ns = trace->info.start_real_ns;
	if (entry.id >= trace->modules->len)
		g_ptr_array_set_size(trace->modules, (int)entry.id + 1);
	trace->modules->pdata[entry.id] = module;
	return true;
}

static void take_source(struct trace *trace, struct text bytes)
{
	struct source_entry entry;
	struct site *site;

	if (!schema_get(bytes, &source_entry_schema, &entry) || entry.site < SITE_FIRST ||
	    !(site = element(trace->sites, entry.site)))
		return;
	if (entry.name.size && !site->symbol[0]) {
		site->symbol = run_string(trace->run, entry.name);
		site->address = entry.address;
	}
	if (entry.file.size) {
		site->file = run_string(trace->run, entry.file);
		site->line = (uint32_t)entry.line;
	}
	if (entry.caller_file.size) {
		site->caller_file = run_string(trace->run, entry.caller_file);
		site->caller_line = (uint32_t)entry.caller_line;
	}
}

static void take_change(struct trace *trace, struct text bytes)
{
	struct change_entry entry;

	if (!schema_get(bytes, &change_entry_schema, &entry) || entry.kind > UINT8_MAX)
		return;
	if (entry.kind == CHANGE_UNSTAMP || entry.kind == CHANGE_STAMP) {
		struct weight weight = { trace_site(trace, entry.site), entry.time_ns, entry.value,
					 entry.kind == CHANGE_UNSTAMP };

		g_array_append_val(trace->weights, weight);
		return;
	}

	struct change change = {
		.kind = (enum change_kind)entry.kind,
		.time = entry.time_ns,
		.site = trace_site(trace, entry.site),
		.value = entry.value,
		.text = run_string(trace->run, entry.text),
		.requested = entry.requested,
	};
	g_array_append_val(trace->changes, change);
}

static void take_firing(struct trace *trace, struct text bytes)
{
	struct firing_entry entry;

	if (!schema_get(bytes, &firing_entry_schema, &entry))
		return;

	struct firing firing = {
		.thread = entry.thread,
		.span = entry.span,
		.site = trace_site(trace, entry.site),
		.ns = entry.end_ns - min_u64(entry.end_ns, entry.start_ns),
		.open = entry.open,
		.trigger = run_string(trace->run, entry.trigger),
	};
	g_array_append_val(trace->firings, firing);
}

static void take_child(struct trace *trace, struct text bytes)
{
	struct child_entry entry;

	if (schema_get(bytes, &child_entry_schema, &entry))
		g_array_append_val(trace->children, entry);
}

bool entries_take(struct trace *trace, struct text entries)
{
	struct cursor cur = cursor_of(entries);
	bool sound = true;

	while (cur.left) {
		uint64_t type = cursor_varint(&cur);
		struct text bytes = cursor_text(&cur);

		if (cur.failed || !type)
			return false;
		if (type == ENTRY_SITE)
			sound &= take_site(trace, bytes);
		else if (type == ENTRY_MODULE)
			sound &= take_module(trace, bytes);
		else if (type == ENTRY_SOURCE)
			take_source(trace, bytes);
		else if (type == ENTRY_CHANGE)
			take_change(trace, bytes);
		else if (type == ENTRY_CHILD)
			take_child(trace, bytes);
		else if (type == ENTRY_FIRING)
			take_firing(trace, bytes);
		else if (type == ENTRY_PLAN)
			sound &= plans_take(trace, bytes);
	}
	return sound;
}
