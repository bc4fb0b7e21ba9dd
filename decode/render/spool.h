// Writes buffers to a file in order, on a thread of its own, while the caller fills the next.
// Errors are errno values, or 0.
#pragma once

#include <stddef.h>

// Waits for as long as it takes, also if @fd does not block.
int write_all(int fd, const char *data, size_t size);

// Return: NULL if there is no thread to be had.
struct spool *spool_create(int fd, size_t buffer_size);

// Takes over *@buffer, from g_malloc(), and puts an empty one in its place.
// Return: the error of an earlier write. Nothing is written after one.
int spool_swap(struct spool *spool, char **buffer, size_t size);

// Waits for all to be written, and destroys the spool.
int spool_finish(struct spool *spool);
