#include "backend/sites.h"

#include "common/base/sparse.h"
#include "recording/registry.h"
#include "thread/guard.h"

// By id. ORDER(backend_site:A): a site is whole before its pointer is stored, and read after.
static struct sparse sites;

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
	struct rec_site *_Atomic *slot = sparse_get(&sites, (uint32_t)entry->id, sizeof(*slot));

	if (!site || !slot)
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
	*slot = site;
	copies.last_id = max_u64(copies.last_id, entry->id);
}

static void catch_up(void)
{
	struct cursor cur = cursor_of(registry_entries());

	if (!copies.last_id)
		add_site(&(struct site_entry){ .id = SITE_OVERFLOW,
					       .name = text_of("(too many names)") });
	for (cursor_take(&cur, copies.entries_read); cur.left;) {
		uint64_t type = cursor_varint(&cur);
		struct text bytes = cursor_text(&cur);
		struct site_entry entry;

		if (type == ENTRY_SITE && schema_get(bytes, &site_entry_schema, &entry))
			add_site(&entry);
	}
	copies.entries_read = registry_entries().size;
}

static struct rec_site *find_site(uint32_t id)
{
	struct rec_site *_Atomic *slot = sparse_find(&sites, id, sizeof(*slot));

	return slot ? *slot : NULL;
}

struct rec_site *backend_site(uint32_t id)
{
	struct guard guard;

	if (!find_site(id) && guard_enter(&guard)) {
		registry_lock();
		catch_up();
		registry_unlock();
		guard_exit(&guard);
	}
	return find_site(id);
}

struct rec_site *backend_site_named(const char *name)
{
	struct site_entry entry = { .kind = SITE_SPAN, .name = text_of(name) };
	const struct named_site *named = registry_find_named(&entry);
	struct guard guard;

	if (!named && guard_enter(&guard)) {
		registry_lock();
		named = registry_add_named(&entry);
		registry_unlock();
		guard_exit(&guard);
	}
	return named ? backend_site(named->id) : NULL;
}

void backend_sites_clear(void)
{
	registry_lock();
	for (uint32_t id = 0; id <= copies.last_id; id++)
		if (find_site(id))
			find_site(id)->user = NULL;
	registry_unlock();
}
