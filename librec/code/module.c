#include "code/module.h"

#include <sys/mman.h>

#include "recording/registry.h"
#include "thread/self.h"

struct module *_Atomic module_of_program;
static struct module *_Atomic modules;

void *code_alloc(size_t size)
{
	static struct arena arena;

	return arena_alloc(&arena, size);
}

struct module *module_list(void)
{
	// ORDER(module_list:A), pairs with add_module:A. A module in the list is complete.
	return atomic_load_explicit(&modules, memory_order_acquire);
}

static bool holds(const struct module *module, uintptr_t address)
{
	return address - module->start < module->size && !module->retired;
}

// Modules that are not retired never overlap.
static struct module *module_at(uintptr_t address)
{
	struct module *module = self.last_module;

	if (module && holds(module, address))
		return module;
	for (module = module_list(); module && !holds(module, address);)
		module = module->next;
	if (module)
		self.last_module = module;
	return module;
}

// Byte by byte, since libc's comparisons may clear the upper halves of vector registers.
static bool starts_with(const volatile char *bytes, struct text prefix)
{
	size_t at = 0;

	while (at < prefix.size && bytes[at] == prefix.data[at])
		at++;
	return at == prefix.size;
}

static void code_range(const struct image *image, uintptr_t *start, uintptr_t *size)
{
	uintptr_t low = UINTPTR_MAX, high = 0;

	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
			low = min_u64(low, segment->p_vaddr);
			high = max_u64(high, segment->p_vaddr + segment->p_memsz);
		}
	}
	low -= low % CELL_SIZE;
	*start = image->bias + low;
	// A return address may lie just past the end.
	*size = high ? round_up(high + 1, CELL_SIZE) - low : 0;
}

static bool is_module_of(const struct module *module, const struct image *image)
{
	struct text id = image_bytes(image, (uintptr_t)image->segments + module->build_id_offset);
	uintptr_t start, size;

	code_range(image, &start, &size);
	return start == module->start && size == module->size && image->bias == module->bias &&
	       starts_with(image->name, module->name) && id.size >= module->build_id.size &&
	       starts_with(id.data, module->build_id);
}

struct module *module_find_pinned(uintptr_t address)
{
	struct module *module = module_at(address);

	return module && module->pinned ? module : NULL;
}

struct module *module_find(uintptr_t address)
{
	struct module *module = module_at(address);
	struct image image;

	if (!module || module->pinned)
		return module;
	return loader_find(address, &image) && is_module_of(module, &image) ? module : NULL;
}

static void retire(struct module *module)
{
	module->retired = true;
	module->pinned = false;
	module->file_read = false;
	lines_deinit(&module->lines);
	symtab_deinit(&module->symtab);
	loader_close_file(&module->elf);
}

static struct text keep_text(struct text text)
{
	char *copy = code_alloc(text.size + 1);

	if (!copy)
		return (struct text){ 0 };
	text_copy(copy, text.size + 1, text);
	return (struct text){ copy, text.size };
}

static struct module *add_module(const struct image *image)
{
	static char path[PATH_MAX];
	struct module *module = code_alloc(sizeof(*module));
	struct text id = image_build_id(image);

	if (!module)
		return NULL;
	image_path(image, path);
	code_range(image, &module->start, &module->size);
	module->bias = image->bias;
	module->name = keep_text((struct text){ image->name, strlen(image->name) + 1 });
	module->build_id = keep_text(id);
	module->build_id_offset = (uintptr_t)id.data - (uintptr_t)image->segments;
	module->path = keep_text(text_of(path)).data;
	module->retired = true;
	module->cells = mmap(NULL, CELL_PARTS * module->size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (module->cells == MAP_FAILED || !module->path)
		return NULL;
	module->next = module_list();
	// ORDER(add_module:A), pairs with module_list:A.
	atomic_store_explicit(&modules, module, memory_order_release);
	return module;
}

struct module *module_get(uintptr_t address)
{
	struct module *module = module_find_pinned(address), *other;
	struct image image;

	if (module || !loader_find(address, &image))
		return module;

	const Elf64_Phdr *segment = image_segment(&image, address);

	if (!(segment->p_flags & PF_X))
		return NULL;
	for (module = module_list(); module; module = module->next) {
		// Without a build id, one that was unloaded may have been rebuilt since.
		if (is_module_of(module, &image) && (module->build_id.size || !module->retired))
			break;
	}
	if (!module)
		module = add_module(&image);
	if (!module)
		return NULL;
	module->image = image;
	for (other = module->retired ? module_list() : NULL; other; other = other->next) {
		if (holds(other, max_u64(other->start, module->start)) &&
		    other->start < module->start + module->size)
			retire(other);
	}
	module->retired = false;
	if (image.is_program) {
		module->pinned = true;
		module_of_program = module;
	}
	return module;
}

uint32_t module_id(struct module *module)
{
	struct module_entry entry = { .path = text_of(module->path), .build_id = module->build_id };

	if (!module->id)
		module->id = registry_add_module(&entry);
	return module->id;
}

void module_read_file(struct module *module)
{
	if (!module->file_read && loader_open_file(&module->elf, &module->image, module->path))
		symtab_init(&module->symtab, &module->elf);
	module->file_read = true;
}
