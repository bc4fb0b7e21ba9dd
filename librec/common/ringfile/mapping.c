#include "common/ringfile/mapping.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define POOL_SIZE (1ull << 30)
#define POOL_SIZE_MIN (256u << 10)
#define LOG_SIZE (256ull << 20)
#define RETRY_NS 100000000
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static void *front;

// A fifth of what follows the rings is the log.
static uint64_t log_size(uint64_t size)
{
	return min_u64(round_up((size - RING_FILE_LOG) / 5, RING_FILE_ALIGN), LOG_SIZE);
}

uint64_t mapping_plan(uint64_t ring_size, uint64_t keep, uint64_t room)
{
	uint64_t size = min_u64(max_u64(POOL_SIZE, 4 * ring_size) + LOG_SIZE, room);
	struct rlimit limit;

	if (!getrlimit(RLIMIT_AS, &limit))
		size = min_u64(size, limit.rlim_cur / 16);
	return RING_FILE_LOG + round_up(max_u64(size, POOL_SIZE_MIN), RING_FILE_ALIGN) +
	       round_up(keep, RING_FILE_ALIGN);
}

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

// @start and @size are whole pages.
static bool populate(char *start, size_t size)
{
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

static char *page_start(void *address)
{
	return (char *)address - (uintptr_t)address % page_size();
}

static size_t page_span(void *address, size_t size)
{
	return round_up((size_t)((char *)address - page_start(address)) + size, page_size());
}

bool mapping_require(struct mapping *mapping, void *address, size_t size)
{
	char *start = page_start(address);
	bool ok = true;

	size = page_span(address, size);
	if (populate(start, size))
		return true;
	mutex_lock(&mapping->fallback_lock);
	for (char *page = start; ok && page < start + size; page += page_size()) {
		if (populate(page, page_size()))
			continue;
		// The file no longer tells the whole story, so nobody may read it.
		atomic_store(&mapping->crowded, true);
		mapping->header->magic = 0;
		ok = mmap(page, page_size(), READ_WRITE, PRIVATE | MAP_FIXED, -1, 0) != MAP_FAILED;
	}
	mutex_unlock(&mapping->fallback_lock);
	return ok;
}

void *mapping_take(struct mapping *mapping, size_t size, enum need need)
{
	bool optional = need == NEED_TO_GROW;
	uint64_t end = need == NEED_TO_BEGIN
			       ? mapping->size
			       : mapping->pool + (mapping->file_size - mapping->pool) / 4 * need;
	uint64_t offset = atomic_load(&mapping->pool_next);
	uint64_t retry_ns = atomic_load(&mapping->retry_ns);

	if (optional && retry_ns && clock_now_ns() < retry_ns)
		return NULL;
	do {
		if (offset + size > end)
			return NULL;
	} while (!atomic_compare_exchange_weak(&mapping->pool_next, &offset, offset + size));

	void *memory = mapping_at(mapping, offset);

	if (offset + size > mapping->file_size)
		atomic_store(&mapping->crowded, true);
	if (optional ? populate(page_start(memory), page_span(memory, size))
		     : mapping_require(mapping, memory, size))
		return memory;
	atomic_store(&mapping->retry_ns, clock_now_ns() + RETRY_NS);
	atomic_compare_exchange_strong(&mapping->pool_next, &(uint64_t){ offset + size }, offset);
	return NULL;
}

void mapping_forget(void)
{
	if (front)
		(void)!mmap(front, RING_FILE_LOG, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0);
}

int mapping_init(struct mapping *mapping, int fd, uint64_t size, uint64_t keep)
{
	uint64_t store_room = round_up(keep, RING_FILE_ALIGN);
	uint64_t store = RING_FILE_LOG + log_size(size - store_room);
	uint64_t whole = max_u64(size, mapping_plan(0, keep, UINT64_MAX));
	int flags = fd < 0 ? PRIVATE : MAP_SHARED;

	if (!front)
		front = pages_alloc(RING_FILE_LOG);
	if (!front)
		return -ENOMEM;
	// Inaccessible until used, so that mlockall() and leak checkers do not fault it all in.
	char *log = mmap(NULL, whole - RING_FILE_LOG, PROT_NONE, PRIVATE, -1, 0);

	if (log == MAP_FAILED)
		return -errno;
	*mapping = (struct mapping){
		.header = front,
		.rings = (void *)((char *)front + RING_FILE_RINGS),
		.log = log,
		.size = whole,
		.file_size = size,
		.pool = store + store_room,
		.pool_next = store + store_room,
	};
	if (mmap(log, size - RING_FILE_LOG, PROT_NONE, flags | MAP_FIXED, fd,
		 fd < 0 ? 0 : RING_FILE_LOG) == MAP_FAILED ||
	    mmap(front, RING_FILE_LOG, READ_WRITE, flags | MAP_FIXED, fd, 0) == MAP_FAILED ||
	    !populate(front, round_up(sizeof(*mapping->header), page_size()))) {
		int err = errno == EFAULT ? ENOSPC : errno;

		mapping_deinit(mapping, true);
		return -err;
	}
	madvise(log, whole - RING_FILE_LOG, MADV_DONTFORK);
	madvise(log, whole - RING_FILE_LOG, MADV_DONTDUMP);
	mapping->header->log_size = store - RING_FILE_LOG;
	mapping->header->store.offset = keep ? store : 0;
	mapping->header->store.size = keep;
	return 0;
}

void mapping_deinit(struct mapping *mapping, bool quiet)
{
	size_t kept = quiet ? 0 : round_up(mapping->pool_next - RING_FILE_LOG, RING_FILE_ALIGN);

	if (!mapping->log)
		return;
	mapping_forget();
	if (kept)
		(void)!mmap(mapping->log, kept, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0);
	munmap(mapping->log + kept, mapping->size - RING_FILE_LOG - kept);
	mapping->log = NULL;
}
