#include "sources/hooks/thrown.h"

#include <unwind.h>

#include "backend/backend.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "emit/emit.h"
#include "emit/to_ring.h"
#include "policy/demangle_full.h"
#include "policy/sample.h"
#include "recording/gate.h"
#include "recording/registry.h"
#include "thread/guard.h"

// An exception's class is its runtime's four letters, "C++", and 1 if it only refers to another.
#define CLASS_GNU 0x474e5543432b2b00
#define CLASS_LLVM 0x434c4e47432b2b00
#define CLASS_DEPENDENT 1
// By the C++ ABI, the type lies this many words before the unwinder's header. In GCC's dependent
// exceptions that word points to the thrown object, which follows the header of its own.
#define TYPE_WORD 10
#define TYPE_SYMBOL "_ZTS"
#define TYPE_WORDS "typeinfo name for "
#define TYPES_MAX 4096

struct type {
	uint32_t key; // the site of the attribute's key
	const char *mangled;
	char name[];
};

// By hash_of(), since a plug-in's types come and go. Read with no lock.
static struct hash_table types;

static const char *mangled_type(const struct _Unwind_Exception *exception)
{
	uint64_t class = exception->exception_class, runtime = class & ~(uint64_t)CLASS_DEPENDENT;

	if (runtime != CLASS_GNU && runtime != CLASS_LLVM)
		return NULL;

	const void *word = ((const void *const *)exception)[-TYPE_WORD];

	if (class == (CLASS_GNU | CLASS_DEPENDENT))
		word = ((const void *const *)((const struct _Unwind_Exception *)word -
					      1))[-TYPE_WORD];

	// In a std::type_info it follows the table of methods. GCC puts a star before a local one.
	const char *name = ((const char *const *)word)[1];

	return name + (*name == '*');
}

static uint64_t hash_of(const char *name)
{
	uint64_t hash = 0;

	while (*name)
		hash = (hash ^ (uint8_t)*name++) * 0x100000001b3;
	return hash | 1ull << 63;
}

// Under the registry's lock.
static const struct type *add_type(struct text mangled, uint64_t hash)
{
	static struct arena arena;
	AUTO_BUFFER struct buffer symbol = { 0 }, words = { 0 };
	struct text name = mangled;

	if (hash_find(&types, hash) || types.count >= TYPES_MAX || !hash_reserve(&types))
		return hash_find(&types, hash);
	buffer_put(&symbol, TYPE_SYMBOL, strlen(TYPE_SYMBOL));
	buffer_put(&symbol, mangled.data, mangled.size);
	if (!symbol.failed && demangle_full(&words, buffer_text(&symbol)) &&
	    words.size > strlen(TYPE_WORDS))
		name = text_slice(buffer_text(&words), strlen(TYPE_WORDS),
				  words.size - strlen(TYPE_WORDS));

	struct site_entry key = { .kind = SITE_LABEL, .name = text_of("exception") };
	struct type *type = arena_alloc(&arena, sizeof(*type) + name.size + mangled.size + 2);

	if (!type)
		return NULL;
	type->key = registry_add_named(&key)->id;
	type->mangled = type->name + name.size + 1;
	text_copy(type->name, name.size + 1, name);
	text_copy(type->name + name.size + 1, mangled.size + 1, mangled);
	hash_insert(&types, hash, type);
	return type;
}

void thrown_name(const void *exception, uint64_t landing)
{
	const char *mangled = gate_load() && !backend_is_on() && !sample_is_skipping()
				      ? mangled_type(exception)
				      : NULL;

	if (!mangled || !emit_prepare())
		return;

	const struct type *type = hash_find(&types, hash_of(mangled));
	struct guard guard;

	if (!type && guard_enter(&guard)) {
		registry_lock();
		type = add_type(text_of(mangled), hash_of(mangled));
		registry_unlock();
		guard_exit(&guard);
	}
	if (type && text_equal(text_of(type->mangled), text_of(mangled)))
		to_ring_thrown(type->key, landing, type->name);
}
