#include "backend/sites.h"

#include <stdatomic.h>

#include "recording/registry.h"
#include "thread/guard.h"

// By id. ORDER(backend_site:A): a site is whole before its pointer is stored, and read after.
static struct rec_site *_Atomic *_Atomic sites;

// Under the registry's lock.
static struct {
	size_t entries_read;
	uint64_t last_id;
	struct arena arena;
} copies;

static const char *string_of(struct text text)
{
	char *string = text.size ? arena_alloc(&copies.arena, text.size + 1) : NULL;

	return string ? memcpy(string, text.data, text.size) : "";
}

static void add_site(const struct site_entry *entry)
{
	struct rec_site *site = arena_alloc(&copies.arena, sizeof(*site));

	if (!site)
		return;
	*site = (struct rec_site){
		.name = string_of(entry->name),
		.file = string_of(entry->file),
		.function = string_of(entry->kind == SITE_FUNCTION ? entry->name : entry->function),
		.scope = string_of(entry->scope),
		.version = string_of(entry->version),
		.line = (uint32_t)entry->line,
		.level = (int)max_u64(entry->level, REC_TRACE),
	};
	sites[entry->id] = site;
	copies.last_id = max_u64(copies.last_id, entry->id);
}

static void catch_up(void)
{
	struct cursor cur = cursor_of(registry_entries());

	if (!sites) {
		sites = pages_alloc(SITE_MAX * sizeof(*sites));
		if (!sites)
			return;
		add_site(&(struct site_entry){ .id = SITE_OVERFLOW,
					       .name = text_of("(too many names)") });
	}
	for (cursor_take(&cur, copies.entries_read); cur.left;) {
		uint64_t type = cursor_varint(&cur);
		struct text bytes = cursor_text(&cur);
		struct site_entry entry;

		if (type == ENTRY_SITE && schema_get(bytes, &site_entry_schema, &entry))
			add_site(&entry);
	}
	copies.entries_read = registry_entries().size;
}

struct rec_site *backend_site(uint32_t id)
{
	struct guard guard;

	if ((!sites || !sites[id]) && guard_enter(&guard)) {
		registry_lock();
		catch_up();
		registry_unlock();
		guard_exit(&guard);
	}
	return sites ? sites[id] : NULL;
}

void backend_sites_clear(void)
{
	registry_lock();
	for (uint64_t id = 0; sites && id <= copies.last_id; id++)
		if (sites[id])
			sites[id]->user = NULL;
	registry_unlock();
}
