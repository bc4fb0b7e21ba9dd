// The registry keeps its entries twice: in a private log, from which each recording's log starts,
// and in a hash table. The table only grows and its nodes never move, so it is read with no lock.
#include "recording/registry.h"

#include "common/base/hash.h"
#include "common/format/chunk.h"
#include "common/ringfile/mapping.h"

#define NAMED_MAX (1u << 20)
#define NAMED_BYTES_MAX (64u << 20)
#define NAME_SIZE_MAX (256u << 10)
// Of each kind of change but muting. The log is never emptied, and must hold names.
#define LOGGED_MAX 10000
#define LOG_STEP (16u << 10)
// An entry must stay below half a block of the log.
#define SKIPPED_SIZE_MAX (LOG_BLOCK_MAX / 2 - (64u << 10))
#define LOAN_NS 100000000
#define STUCK_NS 2000000000
// A key's type is this, or an enum entry_type.
#define KEY_NAMED(entry) ((uint32_t)((entry)->kind << 8 | (entry)->level << 16))

struct node {
	struct named_site site;
	uint32_t type;
	struct node *next; // with the same hash
	size_t size;
	char key[];
};

static struct hash_table nodes; // by hash
static struct mutex lock;
static _Atomic bool on_loan; // whoever clears this holds the lock

// Under the lock.
static struct {
	size_t named, named_bytes;
	uint32_t sites, modules;
	struct arena arena;
	struct buffer log, key, entry;
	struct mapping *mapping;
	uint64_t logged[CHANGE_KINDS]; // by kind of change
	uint64_t log_ready;            // bytes of the mapping's log that may be written
} registry;

static struct named_site overflow = { .id = SITE_OVERFLOW };
static _Atomic bool named_full;

void registry_lock(void)
{
	while (!mutex_lock_within(&lock, LOAN_NS) && !atomic_exchange(&on_loan, false))
		;
}

bool registry_lock_unless_stuck(void)
{
	return mutex_lock_within(&lock, STUCK_NS) || atomic_exchange(&on_loan, false);
}

void registry_lock_for_fork(void)
{
	if (registry_lock_unless_stuck())
		atomic_store(&on_loan, true);
}

bool registry_relock_after_fork(void)
{
	return atomic_exchange(&on_loan, false) || mutex_trylock(&lock);
}

bool registry_trylock(void)
{
	return mutex_trylock(&lock);
}

void registry_unlock(void)
{
	mutex_unlock(&lock);
}

static uint64_t hash_of(struct text key)
{
	uint64_t hash = key.size, word;
	size_t at = 0;

	for (; at + sizeof(word) <= key.size; at += sizeof(word)) {
		memcpy(&word, key.data + at, sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
		hash ^= hash >> 29;
	}
	for (word = 0; at < key.size; at++)
		word = word << 8 | (unsigned char)key.data[at];
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
	return hash | 1;
}

static struct node *find(uint32_t type, struct text key)
{
	struct node *node = hash_find(&nodes, hash_of(key));

	while (node &&
	       (node->type != type || !text_equal(key, (struct text){ node->key, node->size })))
		node = node->next;
	return node;
}

static struct node *node_create(uint32_t type, struct text key)
{
	struct node *node = arena_alloc(&registry.arena, sizeof(*node) + key.size);

	if (!node)
		return NULL;
	*node = (struct node){ .type = type,
			       .next = hash_find(&nodes, hash_of(key)),
			       .size = key.size };
	if (key.size)
		memcpy(node->key, key.data, key.size);
	return node;
}

static bool log_append(struct text entries)
{
	struct mapping *mapping = registry.mapping;

	if (!mapping || !entries.size)
		return true;
	uint64_t start = atomic_load(&mapping->header->log_end), end = start + entries.size;

	if (end > mapping->header->log_size)
		return false;
	if (end > registry.log_ready) {
		uint64_t ready = round_up(end, LOG_STEP);

		if (!mapping_require_log(mapping, registry.log_ready, ready))
			return false;
		registry.log_ready = ready;
	}
	for (uint64_t at = start; at < end;) {
		struct text piece = mapping_log_piece(mapping, at, end);

		memcpy((char *)piece.data, entries.data + (at - start), piece.size);
		at += piece.size;
	}
	// ORDER(log_append:A), pairs with log_read:A.
	atomic_store_explicit(&mapping->header->log_end, end, memory_order_release);
	return true;
}

static bool encode(struct buffer *to, enum entry_type type, const void *entry)
{
	to->size = 0;
	to->failed = false;
	entry_put(to, type, entry);
	return !to->failed;
}

// Logs @entry, and only then makes it findable as @key.
static struct node *add(uint32_t key_type, struct text key, enum entry_type type, const void *entry,
			uint32_t id)
{
	if (!encode(&registry.entry, type, entry) || !hash_reserve(&nodes) ||
	    !buffer_reserve(&registry.log, registry.entry.size))
		return NULL;
	// Nothing may fail once the entry is logged: its id would be given to another name.
	struct node *node = node_create(key_type, key);

	if (!node)
		return NULL;
	if (!log_append(buffer_text(&registry.entry))) {
		arena_undo(&registry.arena, node);
		ring_file_omit(registry.mapping->header, OMITTED_NAMES, 1);
		return NULL;
	}
	buffer_put(&registry.log, registry.entry.data, registry.entry.size);
	node->site.id = id;
	hash_insert(&nodes, hash_of(key), node);
	return node;
}

static struct node *add_site(uint32_t key_type, struct text key, struct site_entry *entry)
{
	if (SITE_FIRST + registry.sites >= SITE_MAX)
		return NULL;
	entry->id = SITE_FIRST + registry.sites;

	struct node *node = add(key_type, key, ENTRY_SITE, entry, (uint32_t)entry->id);

	registry.sites += !!node;
	return node;
}

static struct text clipped(struct text text)
{
	return (struct text){ text.data, min_u64(text.size, NAME_SIZE_MAX) };
}

uint32_t registry_add_site(struct site_entry *entry)
{
	struct node *node = NULL;

	entry->id = 0;
	entry->name = clipped(entry->name);
	entry->file = clipped(entry->file);
	entry->function = clipped(entry->function);
	entry->scope = clipped(entry->scope);
	entry->version = clipped(entry->version);
	if (encode(&registry.key, ENTRY_SITE, entry)) {
		node = find(ENTRY_SITE, buffer_text(&registry.key));
		node = node ? node : add_site(ENTRY_SITE, buffer_text(&registry.key), entry);
	}
	entry->id = node ? node->site.id : SITE_OVERFLOW;
	return (uint32_t)entry->id;
}

uint32_t registry_add_module(struct module_entry *entry)
{
	entry->id = 0;
	if (!encode(&registry.key, ENTRY_MODULE, entry))
		return 0;
	struct node *node = find(ENTRY_MODULE, buffer_text(&registry.key));

	if (!node) {
		entry->id = registry.modules + 1;
		node = add(ENTRY_MODULE, buffer_text(&registry.key), ENTRY_MODULE, entry,
			   (uint32_t)entry->id);
		registry.modules += !!node;
	}
	entry->id = node ? node->site.id : 0;
	return (uint32_t)entry->id;
}

void registry_add_change(struct change_entry *entry)
{
	entry->time_ns = clock_now_ns();
	if (!registry.mapping)
		return;
	if ((!entry->site && registry.logged[entry->kind]++ >= LOGGED_MAX) ||
	    !encode(&registry.entry, ENTRY_CHANGE, entry) ||
	    !log_append(buffer_text(&registry.entry)))
		ring_file_omit(registry.mapping->header, OMITTED_CHANGES, 1);
}

// Return: @list without its names, which rectrace can find in the module. It lasts until the next
// use of the registry.
static struct text without_names(struct text list)
{
	struct skipped_function function;

	registry.key.size = 0;
	for (struct cursor cur = cursor_of(list); skipped_take(&cur, &function);) {
		function.name.size = 0;
		skipped_put(&registry.key, &function);
	}
	return registry.key.failed ? list : buffer_text(&registry.key);
}

void registry_add_plan(const struct plan_entry *given)
{
	struct plan_entry entry = *given;

	if (entry.skipped.size > SKIPPED_SIZE_MAX)
		entry.skipped = without_names(entry.skipped);
	if (registry.mapping && (entry.skipped.size > SKIPPED_SIZE_MAX ||
				 !encode(&registry.entry, ENTRY_PLAN, &entry) ||
				 !log_append(buffer_text(&registry.entry))))
		ring_file_omit(registry.mapping->header, OMITTED_NAMES, 1);
}

struct named_site *registry_find_named(const struct site_entry *entry)
{
	struct node *node = find(KEY_NAMED(entry), clipped(entry->name));

	return node ? &node->site : atomic_load(&named_full) ? &overflow : NULL;
}

struct named_site *registry_add_named(struct site_entry *entry)
{
	struct named_site *site = registry_find_named(entry);

	if (site)
		return site;
	entry->name = clipped(entry->name);

	struct node *node = add_site(KEY_NAMED(entry), entry->name, entry);

	registry.named++;
	registry.named_bytes += entry->name.size;
	if (registry.named >= NAMED_MAX || registry.named_bytes >= NAMED_BYTES_MAX)
		atomic_store(&named_full, true);
	return node ? &node->site : &overflow;
}

struct text registry_entries(void)
{
	return buffer_text(&registry.log);
}

bool registry_attach(struct mapping *mapping)
{
	registry.mapping = mapping;
	registry.log_ready = 0;
	memset(registry.logged, 0, sizeof(registry.logged));
	return log_append(buffer_text(&registry.log));
}
