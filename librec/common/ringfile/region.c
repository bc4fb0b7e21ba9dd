#include "common/ringfile/region.h"

#include <sys/mman.h>

#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static size_t part_size(unsigned part)
{
	return (size_t)RING_FILE_ALIGN << part;
}

static char *map(const struct region *region, void *address, size_t size, int fd, uint64_t offset)
{
	int flags = (fd < 0 ? PRIVATE : MAP_SHARED) | (address ? MAP_FIXED : 0);
	char *memory = mmap(address, size, address ? PROT_READ | PROT_WRITE : PROT_NONE, flags, fd,
			    fd < 0 ? 0 : (off_t)offset);

	if (memory == MAP_FAILED)
		return NULL;
	if (!region->is_inherited)
		madvise(memory, size, MADV_DONTFORK);
	madvise(memory, size, MADV_DONTDUMP);
	return memory;
}

static void drop_tail(struct region *region)
{
	// Only a fork can have left the lock held, and the tail may then have moved.
	if (mutex_trylock(&region->lock))
		pages_free(region->tail, (size_t)getpagesize());
	region->tail = NULL;
	region->lock = (struct mutex){ MUTEX_FREE };
}

bool region_init(struct region *region, int fd, uint64_t start, uint64_t size)
{
	region->size = size;
	for (unsigned part = 0; part < region->count; part++)
		if (!map(region, region->parts[part], part_size(part), fd,
			 start + region_part_start(part)))
			return false;
	region->tail = fd < 0 ? NULL
			      : map(region, NULL, (size_t)getpagesize(), fd,
				    start + region_part_start(region->count));
	return fd < 0 || region->tail;
}

static bool add_part(struct region *region)
{
	size_t size = part_size(region->count), page = (size_t)getpagesize();
	char *part;

	if (region->tail) {
		// After mlockall(), the new part would be locked too, at the program's expense.
		munlock(region->tail, page);
		part = mremap(region->tail, page, size + page, MREMAP_MAYMOVE);
		if (part == MAP_FAILED)
			return false;
		region->tail = part + size;
	} else if (!(part = map(region, NULL, size, -1, 0))) {
		return false;
	}
	atomic_store(&region->parts[region->count], part);
	region->count++;
	return true;
}

bool region_reach(struct region *region, uint64_t offset)
{
	unsigned part = region_part(offset);

	if (offset >= region->size)
		return false;
	mutex_lock(&region->lock);
	while (region->count <= part && add_part(region))
		;

	bool reached = region->count > part;

	mutex_unlock(&region->lock);
	return reached;
}

void region_blank(struct region *region)
{
	for (unsigned part = 0; part < region->count; part++)
		map(region, region->parts[part], part_size(part), -1, 0);
	drop_tail(region);
}

void region_deinit(struct region *region)
{
	while (region->count--)
		pages_free(atomic_exchange(&region->parts[region->count], NULL),
			   part_size(region->count));
	region->count = 0;
	drop_tail(region);
}
