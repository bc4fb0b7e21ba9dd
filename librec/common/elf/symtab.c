#include "common/elf/symtab.h"

// Among aliases a global comes first, and then the first in the file.
static bool symbol_before(const struct symbol *a, const struct symbol *b)
{
	if (a->address != b->address)
		return a->address < b->address;
	return !a->unit != !b->unit ? !a->unit : a->next < b->next;
}

static void sift_down(struct symbol *heap, size_t count, size_t at, struct symbol moving)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && symbol_before(&heap[child], &heap[child + 1]))
			child++;
		if (!symbol_before(&moving, &heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

// A heapsort, since qsort() calls malloc.
static void sort_symbols(struct symbol *symbols, size_t count)
{
	for (size_t at = count / 2; at--;)
		sift_down(symbols, count, at, symbols[at]);
	while (count-- > 1) {
		struct symbol last = symbols[count];

		symbols[count] = symbols[0];
		sift_down(symbols, count, 0, last);
	}
}

void symtab_init(struct symtab *symtab, const struct elf_file *elf)
{
	uint32_t strings = 0, unit = 0;
	struct text table = elf_file_section(elf, ".symtab", &strings);
	Elf64_Sym entry;

	if (!table.size)
		table = elf_file_section(elf, ".dynsym", &strings);
	*symtab = (struct symtab){ .table = table, .strings = elf_file_section_at(elf, strings) };

	size_t most = table.size / sizeof(entry);

	if (!most || most >= UINT32_MAX ||
	    !buffer_reserve(&symtab->memory, most * (sizeof(struct symbol) + sizeof(uint32_t))))
		return;
	symtab->symbols = (struct symbol *)symtab->memory.data;
	symtab->buckets = (uint32_t *)(symtab->symbols + most);
	for (uint32_t i = 0; table_get(table, i, &entry, sizeof(entry)); i++) {
		bool is_static = ELF64_ST_BIND(entry.st_info) == STB_LOCAL &&
				 ELF64_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;

		if (ELF64_ST_TYPE(entry.st_info) == STT_FILE)
			unit = string_at(symtab->strings, entry.st_name).size ? i : 0;
		// An undefined function has a value if a stub here serves as its address.
		if (ELF64_ST_TYPE(entry.st_info) != STT_FUNC || !entry.st_value)
			continue;
		symtab->symbols[symtab->count++] = (struct symbol){
			.address = entry.st_value,
			.size = (uint32_t)min_u64(max_u64(entry.st_size, 1), UINT32_MAX),
			.name = entry.st_name,
			.unit = is_static ? unit : 0,
			.next = i,
		};
	}
	sort_symbols(symtab->symbols, symtab->count);
}

void symtab_deinit(struct symtab *symtab)
{
	buffer_deinit(&symtab->memory);
	*symtab = (struct symtab){ 0 };
}

const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
	size_t low = 0, high = symtab->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symtab->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct symbol *symbol = &symtab->symbols[low - 1];

	while (symbol > symtab->symbols && symbol[-1].address == symbol->address)
		symbol--;
	return address - symbol->address < symbol->size ? symbol : NULL;
}

static struct text full_name(const struct symtab *symtab, const struct symbol *symbol)
{
	return string_at(symtab->strings, symbol->name);
}

// Return: where @suffix begins in @name, or the size of @name. Two dots are Rust's "::".
static size_t find_suffix(struct text name, const char *suffix)
{
	for (size_t at = 1; at < name.size; at++) {
		const char *found = memmem(name.data + at, name.size - at, suffix, strlen(suffix));

		if (!found)
			break;
		at = (size_t)(found - name.data);
		if (found[-1] != '.')
			return at;
	}
	return name.size;
}

// @name up to the first of @suffixes, a NULL-terminated list, that it holds.
static struct text cut_at(struct text name, const char *const *suffixes)
{
	for (; *suffixes; suffixes++)
		name.size = find_suffix(name, *suffixes);
	return name;
}

struct text symbol_part(struct text name)
{
	size_t at = find_suffix(name, ".part.");

	return text_slice(name, at, name.size - at);
}

// What the clones and parts of a function share. Other suffixes mark other functions: the statics
// that link-time optimization renames, nested functions, and the bodies of OpenMP regions.
static struct text stem(const struct symtab *symtab, const struct symbol *symbol)
{
	static const char *const clones[] = {
		".cold", ".part.", ".isra.", ".constprop.", ".localalias", ".specialized.", NULL,
	};

	return cut_at(full_name(symtab, symbol), clones);
}

struct text symtab_name(const struct symtab *symtab, const struct symbol *symbol)
{
	static const char *const renamings[] = { ".lto_priv.", ".llvm.", ".__uniq.", "@", NULL };
	struct text name = cut_at(stem(symtab, symbol), renamings);
	size_t end = name.size;

	while (end > 1 && name.data[end - 1] >= '0' && name.data[end - 1] <= '9')
		end--;
	if (end > 1 && end < name.size && name.data[end - 1] == '.')
		name.size = end - 1;
	return name;
}

struct text symtab_part_name(const struct symtab *symtab, const struct symbol *symbol)
{
	static const char *const part[] = { ".part.", NULL };
	struct text name = full_name(symtab, symbol);
	size_t end = cut_at(name, part).size + strlen(*part);

	if (end > name.size)
		return (struct text){ 0 };
	while (end < name.size && name.data[end] >= '0' && name.data[end] <= '9')
		end++;
	return (struct text){ name.data, end };
}

struct text symtab_unit(const struct symtab *symtab, const struct symbol *symbol)
{
	Elf64_Sym file;

	if (!symbol->unit || !table_get(symtab->table, symbol->unit, &file, sizeof(file)))
		return (struct text){ 0 };
	return string_at(symtab->strings, file.st_name);
}

static uint32_t *bucket_of(const struct symtab *symtab, struct text name)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < name.size; i++)
		hash = (hash ^ (uint8_t)name.data[i]) * 16777619;
	return &symtab->buckets[hash % symtab->count];
}

// The position plus one of the first symbol, by address, that may have the stem @name.
static uint32_t first_named(struct symtab *symtab, struct text name)
{
	if (!symtab->count)
		return 0;
	for (uint32_t at = symtab->hashed ? 0 : (uint32_t)symtab->count; at; at--) {
		struct symbol *symbol = &symtab->symbols[at - 1];
		uint32_t *bucket = bucket_of(symtab, stem(symtab, symbol));

		symbol->next = *bucket;
		*bucket = at;
	}
	symtab->hashed = true;
	return *bucket_of(symtab, name);
}

const struct symbol *symtab_find_global(struct symtab *symtab, struct text name)
{
	for (uint32_t at = first_named(symtab, name); at; at = symtab->symbols[at - 1].next) {
		const struct symbol *symbol = &symtab->symbols[at - 1];

		if (!symbol->unit && text_equal(full_name(symtab, symbol), name))
			return symbol;
	}
	return NULL;
}

static bool is_cold_part(const struct symtab *symtab, const struct symbol *symbol)
{
	static const char *const cold[] = { ".cold", NULL };
	struct text name = full_name(symtab, symbol);

	return cut_at(name, cold).size < name.size;
}

// In order of preference: the function itself in the same file, the global of that name, and the
// first of the clones, if they have replaced it.
const struct symbol *symtab_origin(struct symtab *symtab, const struct symbol *symbol)
{
	struct text name = stem(symtab, symbol);
	const struct symbol *origin = NULL, *clone = NULL;

	if (name.size == full_name(symtab, symbol).size)
		return symbol;
	for (uint32_t at = first_named(symtab, name); at && !origin;
	     at = symtab->symbols[at - 1].next) {
		const struct symbol *other = &symtab->symbols[at - 1];

		if (other->unit != symbol->unit || !text_equal(stem(symtab, other), name))
			continue;
		if (full_name(symtab, other).size == name.size)
			origin = other;
		else if (!clone && !is_cold_part(symtab, other))
			clone = other;
	}
	if (!origin)
		origin = symtab_find_global(symtab, name);
	if (!origin)
		origin = clone ? clone : symbol;
	return symtab_find(symtab, origin->address);
}
