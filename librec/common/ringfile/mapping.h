// The recording process's view of its ring file (common/ringfile/layout.h).
//
// Address space is taken at the start, so no thread needs a descriptor later. Memory is taken as
// it is needed, by a call that fails where touching the page would raise SIGBUS.
#pragma once

#include "common/base/futex.h"
#include "common/ringfile/layout.h"

struct mapping {
	// The header and the rings keep one address for the life of the process, whatever is mapped
	// there: a thread's inline probes read its write_pos even when it may not write.
	struct ring_file_header *header;
	void *rings;
	char *log;                // followed by the pool; a forked child gets neither
	uint64_t size, file_size; // what lies past the file's end is private memory
	uint64_t pool;            // offsets, like those of segments
	_Atomic uint64_t pool_next;
	_Atomic uint64_t retry_ns; // after a failure, no ring tries to grow until then
	struct mutex fallback_lock;
	_Atomic bool crowded; // the file or its file system filled up, so some pages are private
};

// The size to give the file, with at most @room bytes of it in use beside a store of @keep bytes.
uint64_t mapping_plan(uint64_t ring_size, uint64_t keep, uint64_t room);

// Maps @fd, or private memory if that is negative. Return: 0 or a negative errno.
int mapping_init(struct mapping *mapping, int fd, uint64_t size, uint64_t keep);

// @quiet: no probe can still be writing. Else the memory goes, but the addresses stay usable.
void mapping_deinit(struct mapping *mapping, bool quiet);

// Lets go of the parent's header and rings, in a forked child.
void mapping_forget(void);

// Makes @size bytes at @address writable, in private memory if the file system is full.
bool mapping_require(struct mapping *mapping, void *address, size_t size);

// How badly a ring needs memory. Busy threads must not use up what later ones need to begin.
enum need {
	NEED_TO_GROW = 2, // is met from the first two quarters of the file's pool
	NEED_TO_SHED = 3,
	NEED_TO_BEGIN, // from all of it, and then from private memory
};

// Takes @size bytes from the pool. Return: NULL if there are none for such a @need.
void *mapping_take(struct mapping *mapping, size_t size, enum need need);

// The circle of a flight recorder's store, or NULL. It is not writable yet.
static inline char *mapping_circle(const struct mapping *mapping)
{
	return mapping->header->store.size ? mapping->log + mapping->header->log_size : NULL;
}

// The memory at @offset in the file, which is past the rings.
static inline void *mapping_at(const struct mapping *mapping, uint64_t offset)
{
	return mapping->log + (offset - RING_FILE_LOG);
}

static inline uint64_t mapping_offset(const struct mapping *mapping, const void *memory)
{
	return (uint64_t)((const char *)memory - mapping->log) + RING_FILE_LOG;
}
