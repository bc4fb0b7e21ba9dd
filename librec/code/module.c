#include "code/module.h"

#include "common/base/crc.h"
#include "recording/registry.h"
#include "thread/self.h"
#include "thread/xsave.h"

struct module *_Atomic module_of_program;
void (*module_on_retire)(struct module *module);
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
	return !module->retired && module_holds_code(module, address);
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

static bool has_file_of(const struct module *module, const struct image *image)
{
	struct text id = image_bytes(image, (uintptr_t)image->segments + module->build_id_offset);
	uintptr_t start, size;

	code_range(image, &start, &size);
	return size == module->size && text_equal(text_of(image->name), module->name) &&
	       text_equal(text_slice(id, 0, module->build_id.size), module->build_id);
}

static bool is_loaded(const struct module *module, uintptr_t address)
{
	struct image image;

	return loader_find(address, &image) && image.bias == module->bias &&
	       has_file_of(module, &image);
}

struct module *module_find_pinned(uintptr_t address)
{
	struct module *module = module_at(address);

	return module && module->pinned ? module : NULL;
}

struct module *module_find(uintptr_t address)
{
	struct module *module = module_at(address);

	return module && (module->pinned || is_loaded(module, address)) ? module : NULL;
}

struct search {
	uintptr_t address;
	struct module *found;
};

static void find(void *argument)
{
	struct search *search = argument;

	search->found = module_find(search->address);
}

struct module *module_find_saving(uintptr_t address)
{
	struct search search = { address, module_at(address) };

	if (search.found && !search.found->pinned)
		arch_call_saved(find, &search);
	return search.found;
}

void module_close(struct module *module)
{
	module->is_closed = true;
	module->pinned = false;
}

static void retire(struct module *module)
{
	module->retired = true;
	module->pinned = module->is_closed = module->is_off = module->file_read = false;
	module->pinned_by_loader = false;
	module->asked_in = 0;
	if (module_on_retire)
		module_on_retire(module);
	memset(module->hooks, 0, sizeof(module->hooks));
	buffer_deinit(&module->calls);
	pages_free(module->cells, CELL_PARTS * module->size);
	lines_deinit(&module->lines);
	symtab_deinit(&module->symtab);
	loader_close_file(&module->elf);
}

void module_retire(struct module *module)
{
	for (struct module *each = module_list(); each; each = each->next)
		if (!each->retired && (each == module || each->origin == module))
			retire(each);
}

void modules_retire_unloaded(void)
{
	for (struct module *module = module_list(); module; module = module->next)
		if (!module->retired && !module->pinned &&
		    !is_loaded(module, module->start + CELL_SIZE))
			module_retire(module);
}

void modules_close_unloaded(void)
{
	for (struct module *module = module_list(); module; module = module->next)
		if (module->pinned_by_loader && !is_loaded(module, module->start + CELL_SIZE))
			module_close(module);
}

// Tells a file without a build id from a later build of it.
static uint32_t code_crc(const struct image *image)
{
	uintptr_t start, size;

	code_range(image, &start, &size);
	return image->is_program || image_build_id(image).size
		       ? 0
		       : crc_of(image_bytes(image, start + CELL_SIZE - 1));
}

static struct text keep_text(struct text text)
{
	char *copy = code_alloc(text.size + 1);

	if (!copy)
		return (struct text){ 0 };
	text_copy(copy, text.size + 1, text);
	return (struct text){ copy, text.size };
}

static struct module *publish(struct module *module)
{
	module->retired = true;
	module->next = module_list();
	// ORDER(add_module:A), pairs with module_list:A.
	atomic_store_explicit(&modules, module, memory_order_release);
	return module;
}

struct module *module_add_trampolines(struct module *origin)
{
	struct module *module = code_alloc(sizeof(*module));

	if (!module)
		return NULL;
	module->origin = origin;
	return publish(module);
}

const struct listed_call *module_call_before(const struct module *module, uintptr_t address)
{
	for (size_t low = 0, high = module_call_count(module); low < high;) {
		size_t middle = low + (high - low) / 2;
		uintptr_t end = (uintptr_t)module_call_end(module, module_call(module, middle));

		if (end == address)
			return module_call(module, middle);
		if (end < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static struct module *add_module(const struct image *image, uint32_t crc)
{
	static char path[PATH_MAX];
	struct module *module = code_alloc(sizeof(*module));
	struct text id = image_build_id(image);

	if (!module)
		return NULL;
	image_path(image, path);
	code_range(image, &module->start, &module->size);
	module->code_crc = crc;
	module->name = keep_text(text_of(image->name));
	module->build_id = keep_text(id);
	module->build_id_offset = (uintptr_t)id.data - (uintptr_t)image->segments;
	module->path = keep_text(text_of(path)).data;
	return module->path ? publish(module) : NULL;
}

bool module_place(struct module *module, const struct image *image)
{
	code_range(image, &module->start, &module->size);
	if (!(module->cells = pages_alloc(CELL_PARTS * module->size)))
		return false;
	module->bias = image->bias;
	module->image = *image;
	module->retired = false;
	if (image->is_program) {
		module->pinned = true;
		module_of_program = module;
	}
	return true;
}

static struct module *place_new(const struct image *image)
{
	struct module *module = NULL;
	uint32_t crc = code_crc(image);

	modules_retire_unloaded();
	for (struct module *other = module_list(); other; other = other->next)
		if (other->retired && !other->origin && other->code_crc == crc &&
		    has_file_of(other, image))
			module = other;
	if (!module)
		module = add_module(image, crc);
	return module && module_place(module, image) ? module : NULL;
}

struct module *module_get(uintptr_t address)
{
	struct module *module = module_find(address);
	struct image image;

	if ((module && module->pinned) || !loader_find(address, &image) ||
	    !(image_segment(&image, address)->p_flags & PF_X))
		return module;
	if (!module)
		return place_new(&image);
	module->image = image;
	return module;
}

struct module *module_get_loaded(const struct image *image)
{
	uintptr_t start, size;

	code_range(image, &start, &size);

	struct module *module = size ? module_find(start + CELL_SIZE) : NULL;

	if (module && !module->pinned)
		module->image = *image;
	return module || !size ? module : place_new(image);
}

struct module *module_get_new(uintptr_t address)
{
	struct module *module = module_at(address);

	if (module && module->is_closed)
		module_retire(module);
	return module_get(address);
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
