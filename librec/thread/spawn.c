#include "thread/spawn.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/membarrier.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/bytes.h"

// Several times what the flusher needs: the program's own write() may run on it.
#define STACK_SIZE (384u << 10)

// glibc takes a thread's static TLS out of its stack.
static size_t tls_size;

static int add_tls(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size, (void)unused;
	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_TLS)
			tls_size += info->dlpi_phdr[i].p_memsz + 2 * info->dlpi_phdr[i].p_align;
	return 0;
}

void spawn_init(void)
{
	dl_iterate_phdr(add_tls, NULL);
}

// Patching and stopping need these. Once there is a second thread, each takes some 10 ms.
static void register_barriers(void)
{
	syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
	syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0);
}

int spawn(pthread_t *thread, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	int err = pthread_attr_init(&attributes);

	if (err)
		return -err;
	if (__libc_single_threaded)
		register_barriers();
	pthread_attr_setstacksize(&attributes, round_up(STACK_SIZE + tls_size, 1 << 16));
	err = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return -err;
}

// The count is there for debuggers; the hidden reference finds it in a static program.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern unsigned __nptl_nthreads __attribute__((weak, visibility("hidden")));

static unsigned *find_count(void)
{
	static unsigned *_Atomic count;

	if (!count)
		count = &__nptl_nthreads ? &__nptl_nthreads
					 : dlsym(RTLD_DEFAULT, "__nptl_nthreads");
	return count;
}

void spawn_count(int by)
{
	unsigned *count = find_count();

	if (count)
		__atomic_fetch_add(count, (unsigned)by, __ATOMIC_SEQ_CST);
}

bool spawn_is_last(void)
{
	unsigned *count = find_count();

	return count && __atomic_load_n(count, __ATOMIC_SEQ_CST) == 1;
}

bool spawn_count_unless_last(int by)
{
	unsigned *count = find_count();
	unsigned seen = count ? __atomic_load_n(count, __ATOMIC_SEQ_CST) : 0;

	while (seen && seen + (unsigned)by)
		if (__atomic_compare_exchange_n(count, &seen, seen + (unsigned)by, false,
						__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			return true;
	return false;
}
