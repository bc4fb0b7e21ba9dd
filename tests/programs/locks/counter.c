// Preloaded, it counts the locks that a program takes, in the file ./count.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

// It uses liburcu, and may call the program's allocator: on its own threads, or with cancellation
// off.
static int is_for_librec(void *caller)
{
	struct dl_find_object found;
	char name[16];
	int state;

	if (!_dl_find_object(caller, &found) && strstr(found.dlfo_link_map->l_name, "liburcu"))
		return 1;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_setcancelstate(state, NULL);
	prctl(PR_GET_NAME, name);
	return state == PTHREAD_CANCEL_DISABLE || !strncmp(name, "librec", strlen("librec"));
}

static void add_one(void *caller)
{
	static long *count;

	if (!count) {
		int file = open("count", O_RDWR);

		count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
		close(file);
	}
	if (!is_for_librec(caller))
		__atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

#define COUNTED(name, parameters, arguments, also)            \
	int name parameters                                   \
	{                                                     \
		static __typeof__(&(name)) next;              \
                                                              \
		if (!next)                                    \
			next = dlsym(RTLD_NEXT, #name);       \
                                                              \
		int result = next arguments;                  \
                                                              \
		if (!result || result == (also))              \
			add_one(__builtin_return_address(0)); \
		return result;                                \
	}

typedef const struct timespec *deadline;

COUNTED(pthread_mutex_lock, (pthread_mutex_t * m), (m), 0)
COUNTED(pthread_mutex_trylock, (pthread_mutex_t * m), (m), 0)
COUNTED(pthread_rwlock_rdlock, (pthread_rwlock_t * l), (l), 0)
COUNTED(pthread_rwlock_wrlock, (pthread_rwlock_t * l), (l), 0)
COUNTED(pthread_cond_wait, (pthread_cond_t * c, pthread_mutex_t *m), (c, m), 0)
COUNTED(pthread_cond_timedwait, (pthread_cond_t * c, pthread_mutex_t *m, deadline t), (c, m, t),
	ETIMEDOUT)
