#include "sources/planned/lock_names.h"

#include "code/module.h"
#include "code/return_stub.h"
#include "common/base/file.h"
#include "common/base/now.h"
#include "common/base/syscall.h"
#include "policy/demangle.h"
#include "policy/demangle_full.h"
#include "recording/registry.h"
#include "thread/guard.h"

// Stands for all locks past the limit.
#define LOCK_OTHER 1
// Further locks of one variable, such as those of a long array, share a name.
#define MEMBERS_MAX 64
#define WRAPPERS_MAX 8
// The line, the file, the scope and its version, which come before a probe's name.
#define NO_PLACE "0\0\0\0\0"

// What is known of a place that takes locks, or of a variable that holds some.
struct known {
	uint32_t name;
	uint32_t members; // of a variable, that have names of their own
	bool is_wrapper;  // the place is in one, so its caller gives the name
};

struct lock_names *lock_names;

// By key_of(). Read with no lock.
static struct hash_table places, members;

// Under the registry's lock.
static struct hash_table variables;
static uint32_t name_count;

bool lock_names_begin(void)
{
	if (!lock_names) {
		if (!(lock_names = pages_alloc(sizeof(*lock_names))))
			return false;
		lock_names->names[LOCK_OTHER].where = NO_PLACE "(other locks)";
		lock_names->names[LOCK_OTHER].ticket = LOCK_OTHER;
		name_count = LOCK_OTHER + 1;
	}
	// Since the last attach, locks in the table may have been made anew unseen. The top bit
	// keeps the hash of every address from 0. Relaxed: see lock_hash().
	__atomic_store_n(&lock_names->secret, clock_now_ns() << 8 | 1ull << 63, __ATOMIC_RELAXED);
	return true;
}

// A module stands for one file, wherever that is loaded.
static uint64_t key_of(const struct module *module, uintptr_t address)
{
	uint64_t file = (uintptr_t)module * 0x9e3779b97f4a7c15;

	return (file + (module ? address - module->bias : 0)) | 1ull << 63;
}

static const char *file_name(const char *path)
{
	const char *name = path;

	for (; *path; path++)
		name = *path == '/' ? path + 1 : name;
	return name;
}

static bool starts_with_any(struct text text, const char *const *starts)
{
	while (*starts && !text_equal(text_slice(text, 0, strlen(*starts)), text_of(*starts)))
		starts++;
	return *starts;
}

// Their locks are none of the program's. The loader's may also not be held while one is named.
static bool is_runtime(const char *path)
{
	static const char *const runtimes[] = { "ld-linux", "libc.so", "librec.so", "liburcu-bp.so",
						NULL };

	return starts_with_any(text_of(file_name(path)), runtimes);
}

static void put_string(struct buffer *out, const char *string)
{
	buffer_put(out, string, strlen(string));
}

static void put_offset(struct buffer *out, uint64_t offset)
{
	int shift = 60;

	put_string(out, "+0x");
	while (shift && !(offset >> shift))
		shift -= 4;
	for (; shift >= 0; shift -= 4)
		buffer_put(out, &"0123456789abcdef"[offset >> shift & 15], 1);
}

static uint32_t add_name(const struct buffer *text)
{
	size_t start = sizeof(NO_PLACE) - 1;
	char *where = name_count < LOCK_NAMES_MAX && !text->failed
			      ? code_alloc(start + text->size + 1)
			      : NULL;

	if (!where)
		return LOCK_OTHER;
	memcpy(where, NO_PLACE, start);
	memcpy(where + start, text->data, text->size);
	lock_names->names[name_count].where = where;

	uint64_t pid = (uint64_t)raw_syscall(SYS_getpid, 0, 0, 0, 0);

	// Relaxed: see lock_name_of_ticket().
	__atomic_store_n(&lock_names->names[name_count].ticket, pid * LOCK_NAMES_MAX + name_count,
			 __ATOMIC_RELAXED);
	return name_count++;
}

static struct known *remember(struct hash_table *table, uint64_t key, struct known known)
{
	struct known *kept = hash_reserve(table) ? code_alloc(sizeof(*kept)) : NULL;

	if (kept) {
		*kept = known;
		hash_insert(table, key, kept);
	}
	return kept;
}

// Unoptimised C++ reaches a lock through functions such as std::mutex::lock(). Those begin with
// `push %rbp; mov %rsp, %rbp`, so their frame tells where they return to.
static bool is_wrapper(const struct module *module, const struct symbol *function, struct text name)
{
	static const char *const wrappers[] = { "std::", "__gthread_", "__glibcxx_", NULL };
	static const char *const prologues[] = { "\x55\x48\x89\xe5",
						 "\xf3\x0f\x1e\xfa\x55\x48\x89\xe5", NULL };

	return starts_with_any(name, wrappers) &&
	       starts_with_any(image_bytes(&module->image, module->bias + function->address),
			       prologues);
}

// Under the registry's lock.
static const struct known *add_place(uintptr_t address)
{
	AUTO_BUFFER struct buffer text = { 0 }, name = { 0 };
	struct module *module = module_get(address);
	uint64_t key = key_of(module, address);
	const struct known *known = hash_find(&places, key);

	if (known)
		return known;
	if (module)
		module_read_file(module);

	const struct symbol *function =
		module ? symtab_find(&module->symtab, address - 1 - module->bias) : NULL;
	struct text symbol = function ? symtab_name(&module->symtab, function) : text_of("");

	if (!demangle_short(&name, symbol)) {
		name.size = 0;
		buffer_put(&name, symbol.data, symbol.size);
	}
	if (function && is_wrapper(module, function, buffer_text(&name)))
		return remember(&places, key, (struct known){ .is_wrapper = true });
	put_string(&text, "taken in ");
	if (function)
		buffer_put(&text, name.data, name.size);
	else
		put_string(&text, module ? file_name(module->path) : "generated code");
	if (module)
		put_offset(&text, address - module->bias - (function ? function->address : 0));
	return remember(&places, key, (struct known){ add_name(&text) });
}

static uint32_t name_by_place(struct lock_caller caller)
{
	for (int i = 0; i < WRAPPERS_MAX; i++) {
		uintptr_t address = return_stub_resolve(caller.address);
		const struct known *known =
			hash_find(&places, key_of(module_find_pinned(address), address));
		struct guard guard;

		if (!known && guard_enter(&guard)) {
			if (registry_lock_unless_stuck()) {
				known = add_place(address);
				registry_unlock();
			}
			guard_exit(&guard);
		}
		if (!known || !known->is_wrapper)
			return known ? known->name : LOCK_OTHER;
		caller =
			(struct lock_caller){ caller.frame[1], (const uintptr_t *)caller.frame[0] };
	}
	return LOCK_OTHER;
}

static bool find_variable(const struct symtab *symtab, uint64_t address, Elf64_Sym *found)
{
	for (size_t i = 0; table_get(symtab->table, i, found, sizeof(*found)); i++)
		if (address - found->st_value < found->st_size &&
		    ELF64_ST_TYPE(found->st_info) == STT_OBJECT && found->st_shndx != SHN_UNDEF)
			return true;
	return false;
}

// Under the registry's lock. Return: the name, or LOCK_NAMES_MAX if the lock is in no symbol.
static uint32_t add_member(struct module *module, uintptr_t lock)
{
	// The locks of an array are often first taken in a row.
	static const struct module *last_module;
	static Elf64_Sym found;
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t address = lock - module->bias;

	module_read_file(module);
	if (last_module != module || address - found.st_value >= found.st_size)
		last_module = find_variable(&module->symtab, address, &found) ? module : NULL;
	if (!last_module)
		return LOCK_NAMES_MAX;

	uint64_t key = key_of(module, module->bias + found.st_value);
	struct known *variable =
		hash_find(&variables, key) ?: remember(&variables, key, (struct known){ 0 });
	const struct known *member = hash_find(&members, key_of(module, lock));

	if (!variable || member || variable->name)
		return member ? member->name : variable ? variable->name : LOCK_OTHER;

	struct text symbol =
		symtab_name(&module->symtab, &(struct symbol){ .name = found.st_name });

	if (!demangle_full(&text, symbol)) {
		text.size = 0;
		buffer_put(&text, symbol.data, symbol.size);
	}
	if (variable->members++ == MEMBERS_MAX) {
		put_string(&text, "+...");
		return variable->name = add_name(&text);
	}
	if (address != found.st_value)
		put_offset(&text, address - found.st_value);
	member = remember(&members, key_of(module, lock), (struct known){ add_name(&text) });
	return member ? member->name : LOCK_OTHER;
}

static uint32_t name_by_symbol(uintptr_t lock)
{
	uint32_t name = LOCK_NAMES_MAX;
	struct image image;
	struct guard guard;

	if (!loader_may_hold(lock) || !guard_enter(&guard))
		return name;
	if (!loader_find(lock, &image)) {
		guard_exit(&guard);
		return name;
	}
	if (is_runtime(image.name)) {
		name = LOCK_HIDDEN;
	} else if (registry_lock_unless_stuck()) {
		struct module *module = module_get_loaded(&image);

		name = module ? add_member(module, lock) : name;
		registry_unlock();
	}
	guard_exit(&guard);
	return name;
}

uint64_t lock_name_give(const void *lock, uint64_t *tag, struct lock_caller caller)
{
	uint64_t name = name_by_symbol((uintptr_t)lock), hash = lock_hash(lock);

	if (name >= LOCK_NAMES_MAX && !caller.address)
		return LOCK_OTHER;
	if (name >= LOCK_NAMES_MAX)
		name = name_by_place(caller);

	// ORDER(lock_name:A), pairs with lock_tag:A. The exchange is both.
	uint64_t old = __atomic_load_n(tag, __ATOMIC_ACQUIRE);

	// Of two threads that name a lock at once, the first wins.
	while (lock_name_of_ticket(old ^ hash) >= LOCK_NAMES_MAX)
		if (__atomic_compare_exchange_n(tag, &old, lock_names->names[name].ticket ^ hash,
						false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			return name;
	return (old ^ hash) % LOCK_NAMES_MAX;
}
