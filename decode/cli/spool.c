#include "cli/spool.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <stdint.h>
#include <unistd.h>

#define LOADS 8

// Belongs to the thread that last took it from a queue.
struct load {
	char *buffer;
	size_t size; // SIZE_MAX ends the writer
	int error;
};

struct spool {
	int fd;
	GThread *writer;
	GAsyncQueue *full, *empty;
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

static void *write_loads(void *data)
{
	struct spool *spool = data;
	int error = 0;

	for (;;) {
		struct load *load = g_async_queue_pop(spool->full);

		if (load->size == SIZE_MAX) {
			load->error = error;
			return load;
		}
		if (!error)
			error = write_all(spool->fd, load->buffer, load->size);
		load->error = error;
		g_async_queue_push(spool->empty, load);
	}
}

static void spool_destroy(struct spool *spool)
{
	for (size_t i = 0; i < LOADS; i++)
		g_free(spool->loads[i].buffer);
	g_async_queue_unref(spool->full);
	g_async_queue_unref(spool->empty);
	g_free(spool);
}

struct spool *spool_create(int fd, size_t buffer_size)
{
	struct spool *spool = g_new(struct spool, 1);

	*spool = (struct spool){ fd, NULL, g_async_queue_new(), g_async_queue_new() };
	for (size_t i = 0; i < LOADS; i++) {
		spool->loads[i].buffer = g_malloc(buffer_size);
		g_async_queue_push(spool->empty, &spool->loads[i]);
	}
	spool->writer = g_thread_try_new("spool", write_loads, spool, NULL);
	if (!spool->writer)
		spool_destroy(g_steal_pointer(&spool));
	return spool;
}

int spool_swap(struct spool *spool, char **buffer, size_t size)
{
	struct load *load = g_async_queue_pop(spool->empty), empty = *load;

	*load = (struct load){ *buffer, size };
	*buffer = empty.buffer;
	g_async_queue_push(spool->full, load);
	return empty.error;
}

int spool_finish(struct spool *spool)
{
	struct load last = { .size = SIZE_MAX };

	g_async_queue_push(spool->full, &last);
	g_thread_join(spool->writer);
	spool_destroy(spool);
	return last.error;
}
