#include "common/ringfile/mapping.h"

#include <errno.h>
#include <sys/mman.h>

#define POOL_SIZE (1ull << 30)
#define POOL_SIZE_MIN (256u << 10)
#define LOG_SIZE (256ull << 20)
#define RETRY_NS 100000000
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

struct stand_in {
	char *page;
	uint64_t offset; // in the file
};

static void *lasting_header;
// A forked child's probes read their ring before they learn that they may not write.
static struct region lasting_rings = { .is_inherited = true };

// A fifth of what follows the rings is the log.
static uint64_t log_size(uint64_t size)
{
	return min_u64(round_up((size - RING_FILE_LOG) / 5, RING_FILE_ALIGN), LOG_SIZE);
}

uint64_t mapping_plan(uint64_t ring_size, uint64_t keep, uint64_t room)
{
	uint64_t size = min_u64(max_u64(POOL_SIZE, 4 * ring_size) + LOG_SIZE, room);

	return RING_FILE_LOG + round_up(max_u64(size, POOL_SIZE_MIN), RING_FILE_ALIGN) +
	       round_up(keep, RING_FILE_ALIGN);
}

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

static bool populate(char *address, size_t size)
{
	char *start = address - (uintptr_t)address % page_size();

	size = round_up((size_t)(address - start) + size, page_size());
	if (mprotect(start, size, READ_WRITE))
		return false;
	if (!madvise(start, size, MADV_POPULATE_WRITE))
		return true;
	if (errno == EFAULT || errno == ENOMEM)
		return false;
	// An older kernel. It fails this wait on a page that it cannot supply, and else returns at
	// once.
	for (size_t at = 0; at < size; at += page_size())
		if (syscall(SYS_futex, start + at, FUTEX_WAIT, 1, &(struct timespec){ 0 }, NULL,
			    0) &&
		    errno == EFAULT)
			return false;
	return true;
}

// @offset is that of @address in the file.
static bool require(struct mapping *mapping, char *address, size_t size, uint64_t offset)
{
	bool ok = true;

	if (populate(address, size))
		return true;
	mutex_lock(&mapping->stand_ins_lock);
	for (char *page = address - offset % page_size(); ok && page < address + size;
	     page += page_size()) {
		struct stand_in stand_in = { page, offset + (uint64_t)(page - address) };

		if (populate(page, page_size()))
			continue;
		atomic_store(&mapping->crowded, true);
		atomic_fetch_add(&mapping->header->private_pages, 1);
		ok = mmap(page, page_size(), READ_WRITE, PRIVATE | MAP_FIXED, -1, 0) != MAP_FAILED;
		// Threads write their rings' headers at any time, so those can never be moved back.
		if (ok && offset >= RING_FILE_LOG)
			buffer_put(&mapping->stand_ins, &stand_in, sizeof(stand_in));
	}
	mutex_unlock(&mapping->stand_ins_lock);
	return ok;
}

bool mapping_require_ring(struct mapping *mapping, uint32_t index)
{
	uint64_t at = (uint64_t)index * RING_HEADER_SIZE;

	if (!region_reach(mapping->rings, at))
		return false;
	return require(mapping, region_at(mapping->rings, at), RING_HEADER_SIZE,
		       RING_FILE_RINGS + at);
}

bool mapping_require_log(struct mapping *mapping, uint64_t from, uint64_t to)
{
	if (!region_reach(&mapping->log, to - 1))
		return false;
	for (struct text piece; from < to; from += piece.size) {
		piece = mapping_log_piece(mapping, from, to);
		if (!require(mapping, (char *)piece.data, piece.size, RING_FILE_LOG + from))
			return false;
	}
	return true;
}

bool mapping_require_store(struct mapping *mapping, uint64_t from, uint64_t to)
{
	return require(mapping, mapping->circle + from, to - from,
		       mapping->header->store.offset + from);
}

void mapping_heal(struct mapping *mapping, int fd)
{
	struct buffer *list = &mapping->stand_ins;

	if (!mutex_trylock(&mapping->stand_ins_lock))
		return;
	for (struct stand_in last; list->size; list->size -= sizeof(last)) {
		memcpy(&last, list->data + list->size - sizeof(last), sizeof(last));
		if (pwrite(fd, last.page, page_size(), (off_t)last.offset) !=
			    (ssize_t)page_size() ||
		    mmap(last.page, page_size(), READ_WRITE, MAP_SHARED | MAP_FIXED, fd,
			 (off_t)last.offset) == MAP_FAILED)
			break;
		madvise(last.page, page_size(), MADV_DONTFORK);
		madvise(last.page, page_size(), MADV_DONTDUMP);
		atomic_fetch_sub(&mapping->header->private_pages, 1);
	}
	mutex_unlock(&mapping->stand_ins_lock);
}

// Takes from the first @limit bytes of @pool. Return: an offset, or 0 with errno ENOSPC past that.
static uint64_t pool_take(struct pool *pool, size_t size, uint64_t limit)
{
	uint64_t used = atomic_load(&pool->used), at;

	do {
		for (at = used; region_room(at) < size;)
			at += region_room(at);
		if (at + size > limit) {
			errno = ENOSPC;
			return 0;
		}
	} while (!atomic_compare_exchange_weak(&pool->used, &used, at + size));
	if (region_reach(&pool->region, at) && populate(region_at(&pool->region, at), size))
		return pool->start + at;
	atomic_compare_exchange_strong(&pool->used, &(uint64_t){ at + size }, used);
	errno = ENOMEM;
	return 0;
}

uint64_t mapping_take(struct mapping *mapping, size_t size, enum need need)
{
	uint64_t retry_ns = atomic_load(&mapping->retry_ns);

	if (need == NEED_TO_GROW && retry_ns && clock_now_ns() < retry_ns)
		return 0;

	uint64_t offset = pool_take(&mapping->pool, size, mapping->pool.region.size / 4 * need);
	bool is_short = !offset && errno != ENOSPC;

	if (is_short)
		atomic_store(&mapping->retry_ns, clock_now_ns() + RETRY_NS);
	if (offset || need == NEED_TO_GROW || (need == NEED_TO_SHED && !is_short))
		return offset;
	atomic_store(&mapping->crowded, true);
	return pool_take(&mapping->spare, size, mapping->spare.region.size);
}

struct family *mapping_keep_family(void)
{
	size_t page = page_size();
	char *kept = lasting_header ? pages_alloc(page) : NULL;

	if (kept && mremap((char *)lasting_header + RING_FILE_RINGS - page, page, page,
			   MREMAP_MAYMOVE | MREMAP_FIXED, kept) == kept)
		return (void *)(kept + page - FAMILY_SIZE);
	pages_free(kept, page);
	return NULL;
}

void mapping_drop_family(struct family *family)
{
	pages_free(family ? (char *)family + FAMILY_SIZE - page_size() : NULL, page_size());
}

void mapping_forget(void)
{
	if (lasting_header)
		(void)!mmap(lasting_header, RING_FILE_RINGS, READ_WRITE, PRIVATE | MAP_FIXED, -1,
			    0);
	region_blank(&lasting_rings);
}

static bool map_store(struct mapping *mapping, int fd, uint64_t offset, uint64_t keep)
{
	// Inaccessible until used, so that mlockall() and leak checkers do not fault it all in.
	char *circle = mmap(NULL, keep, PROT_NONE, fd < 0 ? PRIVATE : MAP_SHARED, fd,
			    fd < 0 ? 0 : (off_t)offset);

	if (circle == MAP_FAILED)
		return false;
	madvise(circle, keep, MADV_DONTFORK);
	madvise(circle, keep, MADV_DONTDUMP);
	mapping->circle = circle;
	mapping->header->store.offset = offset;
	mapping->header->store.size = keep;
	return true;
}

int mapping_init(struct mapping *mapping, int fd, uint64_t size, uint64_t keep)
{
	uint64_t store_room = round_up(keep, RING_FILE_ALIGN);
	uint64_t store = RING_FILE_LOG + log_size(size - store_room), pool = store + store_room;

	if (!lasting_header && !(lasting_header = pages_alloc(RING_FILE_RINGS)))
		return -ENOMEM;
	*mapping = (struct mapping){ .header = lasting_header,
				     .rings = &lasting_rings,
				     .pool.start = pool,
				     .spare.start = SPARE_OFFSET };
	if (mmap(lasting_header, RING_FILE_RINGS, READ_WRITE,
		 (fd < 0 ? PRIVATE : MAP_SHARED) | MAP_FIXED, fd, 0) == MAP_FAILED ||
	    !populate(lasting_header, sizeof(*mapping->header)) ||
	    !populate((char *)ring_file_family(lasting_header), FAMILY_SIZE) ||
	    !region_init(mapping->rings, fd, RING_FILE_RINGS, RING_FILE_LOG - RING_FILE_RINGS) ||
	    !region_init(&mapping->log, fd, RING_FILE_LOG, store - RING_FILE_LOG) ||
	    !region_init(&mapping->pool.region, fd, pool, size - pool) ||
	    !region_init(&mapping->spare.region, -1, 0, POOL_SIZE) ||
	    (keep && !map_store(mapping, fd, store, keep))) {
		int err = errno == EFAULT ? ENOSPC : errno;

		mapping_deinit(mapping, true);
		return -err;
	}
	mapping->header->has_family = true;
	mapping->header->log_size = mapping->log.size;
	return 0;
}

void mapping_blank_pools(struct mapping *mapping)
{
	region_blank(&mapping->pool.region);
	region_blank(&mapping->spare.region);
}

void mapping_deinit(struct mapping *mapping, bool quiet)
{
	if (!mapping->header)
		return;
	pages_free(mapping->circle, mapping->circle ? mapping->header->store.size : 0);
	mapping_forget();
	region_deinit(&mapping->log);
	if (quiet) {
		region_deinit(&mapping->pool.region);
		region_deinit(&mapping->spare.region);
	} else {
		mapping_blank_pools(mapping);
	}
	buffer_deinit(&mapping->stand_ins);
	mapping->header = NULL;
}
