// Lists a folder without the malloc of opendir().
#pragma once

#include <dirent.h>
#include <stdalign.h>
#include <stddef.h>
#include <sys/types.h>

// Set `fd`, and zero the rest.
struct folder {
	int fd;
	size_t at, size;
	alignas(struct dirent64) char entries[2048];
};

static inline const char *folder_next(struct folder *folder)
{
	if (folder->at == folder->size) {
		ssize_t got = getdents64(folder->fd, folder->entries, sizeof(folder->entries));

		if (got <= 0)
			return NULL;
		folder->at = 0;
		folder->size = (size_t)got;
	}
	const struct dirent64 *entry = (const void *)(folder->entries + folder->at);

	folder->at += entry->d_reclen;
	return (const char *)entry + offsetof(struct dirent64, d_name);
}
