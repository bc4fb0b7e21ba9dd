#include "patch/thunk.h"

#include <sys/mman.h>
#include <unistd.h>

#define REACH ((uintptr_t)INT32_MAX - (1 << 20))
#define PLACE_STEP (64u << 20)

const void *const *thunk_entries;

static struct thunk_area *free_areas;

static size_t code_size(size_t capacity)
{
	// One more, for what they all share.
	return round_up((capacity + 1) * THUNK_SIZE, (size_t)getpagesize());
}

static size_t area_size(size_t capacity)
{
	return code_size(capacity) +
	       round_up(capacity * sizeof(struct thunk_data), (size_t)getpagesize());
}

static bool is_in_reach(const struct module *module, const uint8_t *start, size_t size,
			bool for_data)
{
	uintptr_t low = (uintptr_t)start, high = low + size;

	for (size_t i = 0; i < module->image.segment_count; i++) {
		const Elf64_Phdr *segment = &module->image.segments[i];

		if (segment->p_type != PT_LOAD || !(for_data || segment->p_flags & PF_X))
			continue;
		low = min_u64(low, module->bias + segment->p_vaddr);
		high = max_u64(high, module->bias + segment->p_vaddr + segment->p_memsz);
	}
	return high - low < REACH;
}

static uint8_t *map_at(const struct module *module, uintptr_t hint, size_t size, bool for_data)
{
	uint8_t *start = mmap((void *)hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	if (is_in_reach(module, start, size, for_data))
		return start;
	munmap(start, size);
	return NULL;
}

// Among the shared objects, else below the module, else as far above as can be: the heap grows
// there.
uint8_t *thunks_map_near(const struct module *module, size_t size, bool for_data)
{
	uintptr_t base = module->start - module->start % PLACE_STEP,
		  room = round_up(size, PLACE_STEP);
	uint8_t *start = map_at(module, 0, size, for_data);

	for (uintptr_t down = room; !start && down < min_u64(base, REACH); down += PLACE_STEP)
		start = map_at(module, base - down, size, for_data);
	for (uintptr_t up = REACH / PLACE_STEP * PLACE_STEP; !start && up > room; up -= PLACE_STEP)
		start = map_at(module, base + up - room, size, for_data);
	return start;
}

static struct thunk_area *area_create(const struct module *module, size_t capacity)
{
	size_t size = area_size(capacity), page = (size_t)getpagesize();
	uint8_t *code = thunks_map_near(module, size, false), *data = code + code_size(capacity);
	struct thunk_area *area;

	if (!code)
		return NULL;
	// Once the hook sites are aimed here it is too late to learn that code may not be made.
	if (mprotect(code, page, PROT_READ | PROT_EXEC) ||
	    mprotect(data, size - code_size(capacity), PROT_READ | PROT_WRITE) ||
	    madvise(data, size - code_size(capacity), MADV_WIPEONFORK) ||
	    !(area = code_alloc(sizeof(*area)))) {
		munmap(code, size);
		return NULL;
	}
	*area = (struct thunk_area){ .code = code, .data = (void *)data, .capacity = capacity };
	return area;
}

bool thunks_reserve(struct module *module)
{
	size_t count = module_call_count(module);
	struct thunk_area **link = &free_areas, *area;

	while ((area = *link) &&
	       (area->capacity < count ||
		!is_in_reach(module, area->code, area_size(area->capacity), false)))
		link = &area->next;
	if (area) {
		*link = area->next;
		memset(area->data, 0, area->capacity * sizeof(*area->data));
	} else if (!(area = area_create(module, round_up(count, 64)))) {
		return false;
	}
	area->is_written = false;
	module->thunks = area;
	module->thunks_start = (uintptr_t)area->code;
	module->thunks_size = count * THUNK_SIZE;
	return true;
}

void thunks_release(struct module *module)
{
	if (!module->thunks)
		return;
	module->thunks->next = free_areas;
	free_areas = module->thunks;
	module->thunks = NULL;
	module->thunks_size = 0;
}
