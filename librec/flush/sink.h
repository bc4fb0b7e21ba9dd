// Where blocks go. The flusher's thread takes a descriptor table of its own, so a program that
// closes every descriptor and opens others can neither stop the trace nor be written to.
#pragma once

#include <sys/types.h>

#include "common/output/path.h"

struct sink {
	int fd;
	bool private_table, is_file;
	dev_t device;
	ino_t inode;
	uint64_t size; // of the whole blocks written
	char path[PATH_MAX];
};

// Context, for all but the last two: the flusher's thread.
void sink_init(struct sink *sink);

// See output_path_create().
int sink_open(struct sink *sink, const struct output_path *target, const struct settings *settings,
	      struct text start, char message[PROBLEM_MAX]);

// Creates a file that must not exist, for a sink with `private_table` set as its thread's is.
int sink_create(struct sink *sink, const char *path);

// All of @blocks or, in a file, none. Return: 0 or a negative errno.
int sink_write(struct sink *sink, struct text blocks);

// Whether @fd, which the flusher's thread opened as @path, is still that.
bool sink_owns(const struct sink *sink, int fd, const char *path);
// Return: @fd, or a descriptor in its place whose number the program is unlikely to expect.
int sink_move_aside(const struct sink *sink, int fd);
// Closes the file, and goes on in that of @next, which has taken its path.
void sink_replace(struct sink *sink, const struct sink *next);
void sink_close(struct sink *sink);
