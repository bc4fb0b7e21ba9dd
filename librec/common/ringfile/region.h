// A stretch of the ring file, or of private memory, that is mapped as it comes into use. A program
// that calls mlockall() is charged for address space, even if nothing is behind it.
//
// It is mapped in parts that double in size and never move. No thread but the flusher has the
// file's descriptor, so each part is made by growing a mapping of its first page.
#pragma once

#include "common/base/futex.h"
#include "common/ringfile/layout.h"

#define REGION_PARTS 24

struct region {
	uint64_t size;
	bool is_inherited; // by forked children
	char *_Atomic parts[REGION_PARTS];
	// Under the lock:
	struct mutex lock;
	unsigned count;
	char *tail; // the first page of the next part, inaccessible; NULL for private memory
};

static inline unsigned region_part(uint64_t offset)
{
	return (unsigned)(63 - __builtin_clzll(offset / RING_FILE_ALIGN + 1));
}

static inline uint64_t region_part_start(unsigned part)
{
	return (((uint64_t)1 << part) - 1) * RING_FILE_ALIGN;
}

// How many bytes from @offset on lie side by side in memory.
static inline uint64_t region_room(uint64_t offset)
{
	return region_part_start(region_part(offset) + 1) - offset;
}

// The memory at @offset, for which region_reach() has succeeded.
static inline void *region_at(const struct region *region, uint64_t offset)
{
	unsigned part = region_part(offset);

	// Relaxed: whatever told this thread of @offset came after the part was mapped.
	return atomic_load_explicit(&region->parts[part], memory_order_relaxed) +
	       (offset - region_part_start(part));
}

// Has the region begin at @start in the file @fd, or be private memory if that is negative. Parts
// that it already has are mapped afresh where they are. Return: false, with errno set.
bool region_init(struct region *region, int fd, uint64_t start, uint64_t size);
// Maps the parts up to the one that holds @offset. They stay inaccessible.
bool region_reach(struct region *region, uint64_t offset);
// Puts zeroed, writable, private memory in the place of all its parts.
void region_blank(struct region *region);
void region_deinit(struct region *region);
