#include "render/spool.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <semaphore.h>
#include <stdint.h>
#include <unistd.h>

#define LOADS 8

// One buffer. The writer owns it from the post to `full` until the post to `empty`.
struct load {
	char *buffer;
	size_t size; // SIZE_MAX ends the writer
	int error;
};

struct spool {
	int fd;
	GThread *writer;
	sem_t full, empty;
	size_t filled; // loads so far; they go round in order
	struct load loads[LOADS];
};

int write_all(int fd, const char *data, size_t size)
{
	for (const char *end = data + size; data < end;) {
		ssize_t written = write(fd, data, (size_t)(end - data));

		if (written >= 0)
			data += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

static void take(sem_t *count)
{
	while (sem_wait(count) && errno == EINTR)
		;
}

static void *write_loads(void *data)
{
	struct spool *spool = data;
	int error = 0;

	for (size_t written = 0;; written++) {
		struct load *load = &spool->loads[written % LOADS];

		take(&spool->full);
		if (load->size == SIZE_MAX)
			return GINT_TO_POINTER(error);
		if (!error)
			error = write_all(spool->fd, load->buffer, load->size);
		load->error = error;
		sem_post(&spool->empty);
	}
}

static void spool_destroy(struct spool *spool)
{
	for (size_t i = 0; i < LOADS; i++)
		g_free(spool->loads[i].buffer);
	sem_destroy(&spool->full);
	sem_destroy(&spool->empty);
	g_free(spool);
}

struct spool *spool_create(int fd, size_t buffer_size)
{
	struct spool *spool = g_new(struct spool, 1);

	*spool = (struct spool){ .fd = fd };
	sem_init(&spool->full, 0, 0);
	sem_init(&spool->empty, 0, LOADS);
	for (size_t i = 0; i < LOADS; i++)
		spool->loads[i].buffer = g_malloc(buffer_size);
	spool->writer = g_thread_try_new("spool", write_loads, spool, NULL);
	if (!spool->writer)
		spool_destroy(g_steal_pointer(&spool));
	return spool;
}

int spool_swap(struct spool *spool, char **buffer, size_t size)
{
	struct load *load = &spool->loads[spool->filled++ % LOADS];

	take(&spool->empty);

	struct load empty = *load;

	*load = (struct load){ *buffer, size };
	*buffer = empty.buffer;
	sem_post(&spool->full);
	return empty.error;
}

int spool_finish(struct spool *spool)
{
	char *nothing = NULL;

	spool_swap(spool, &nothing, SIZE_MAX);
	g_free(nothing);

	int error = GPOINTER_TO_INT(g_thread_join(spool->writer));

	spool_destroy(spool);
	return error;
}
