// Loads one trace file into a struct trace. For read/ only.
#pragma once

#include "common/format/block.h"
#include "read/run.h"

// Reads the start of the trace in @fd, which it takes over. Return: NULL, with @error, if it is
// none.
struct trace *trace_create(struct run *run, const char *path, int fd, GError **error);

// Reads the log and the chunk heads, from the file and its rings. Times stay as recorded.
// While trace->loader is set, another call reads on. Return: whether anything has changed.
bool trace_load(struct trace *trace);

void trace_destroy(void *trace);
