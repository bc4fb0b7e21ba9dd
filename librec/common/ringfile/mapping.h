// The recording process's view of its ring file (common/ringfile/layout.h).
//
// Memory is taken as it is needed, by a call that fails where touching the page would raise SIGBUS.
// When the file system is full, what cannot be done without goes to private memory for a while.
#pragma once

#include "common/ringfile/region.h"

// Offsets from this on stand for private memory, which no other process can read.
#define SPARE_OFFSET (1ull << 40)

// Hands out the memory of a region, and takes none back.
struct pool {
	struct region region;
	uint64_t start; // its offset
	_Atomic uint64_t used;
};

struct mapping {
	// The header and the rings keep their addresses for the life of the process, whatever is
	// mapped there: a thread's probes read its ring even when it may not write.
	struct ring_file_header *header;
	struct region *rings;
	struct region log;
	char *circle; // of a flight recorder's store, or NULL
	struct pool pool, spare;
	_Atomic uint64_t retry_ns; // after a failure, no ring tries to grow until then
	_Atomic bool crowded;      // at some time, private memory has stood in for the file's

	struct mutex stand_ins_lock;
	struct buffer stand_ins; // of struct stand_in: private pages in the log and the store
};

// The size to give the file, with at most @room bytes of it in use beside a store of @keep bytes.
uint64_t mapping_plan(uint64_t ring_size, uint64_t keep, uint64_t room);
// Maps @fd, or private memory if that is negative. Return: 0 or a negative errno.
int mapping_init(struct mapping *mapping, int fd, uint64_t size, uint64_t keep);
// @quiet: no probe can still be writing. Else the memory goes, but the addresses stay usable.
void mapping_deinit(struct mapping *mapping, bool quiet);
// Puts private memory in the place of all segments, for good.
void mapping_blank_pools(struct mapping *mapping);
// In a forked child, before mapping_forget(): return the parent's page for its children, or NULL.
struct family *mapping_keep_family(void);
void mapping_drop_family(struct family *family);
// Lets go of the parent's header and rings, in a forked child.
void mapping_forget(void);

// These make memory writable, in private pages if the file system is full. Return: false if there
// is none at all.
bool mapping_require_ring(struct mapping *mapping, uint32_t index);
bool mapping_require_log(struct mapping *mapping, uint64_t from, uint64_t to);
bool mapping_require_store(struct mapping *mapping, uint64_t from, uint64_t to);
// Moves the private pages of the log and the store into the file @fd, if that has room again.
// Context: nobody may be writing to either.
void mapping_heal(struct mapping *mapping, int fd);

// How badly a ring needs memory. Busy threads must not use up what later ones need to begin.
enum need {
	NEED_TO_GROW = 2, // is met from the first two quarters of the file's pool
	NEED_TO_SHED = 3, // from three
	NEED_TO_BEGIN,    // from all of it
};

// Return: the offset of @size new bytes, or 0 if there are none for such a @need. If the file
// system is full, any but the least need is met from private memory.
uint64_t mapping_take(struct mapping *mapping, size_t size, enum need need);

// The memory at an @offset that mapping_take() gave.
static inline void *mapping_at(const struct mapping *mapping, uint64_t offset)
{
	const struct pool *pool = offset < SPARE_OFFSET ? &mapping->pool : &mapping->spare;

	return region_at(&pool->region, offset - pool->start);
}

// The part of the log from @from to @to that lies side by side in memory.
static inline struct text mapping_log_piece(const struct mapping *mapping, uint64_t from,
					    uint64_t to)
{
	return (struct text){ region_at(&mapping->log, from),
			      min_u64(to - from, region_room(from)) };
}
