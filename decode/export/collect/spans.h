// Collectors take whole spans, not events. This gathers each span's marks and queues it at its
// exit.
#pragma once

#include "export/collect/span_context.h"
#include "replay/links.h"
#include "replay/values.h"

// A log line or a gap.
struct span_log {
	uint64_t time;
	const char *level;
	struct text text;
};

struct span {
	const struct site *site;
	const struct thread *thread;
	struct span_context *context;
	uint64_t start, end;
	struct times times;
	uint32_t flags;     // enum frame_flag
	bool stands_in;     // see context_give()
	GString *error;     // NULL unless it failed
	GArray *attributes; // struct field, whose keys are valid UTF-8; or NULL
	GArray *logs;       // struct span_log, or NULL
	uint32_t attributes_dropped, logs_dropped;
	size_t size;  // roughly, once encoded
	int64_t seen; // when it was queued, by g_get_monotonic_time()
};

void span_destroy(void *span);

// Never empty.
const char *span_name(const struct span *span);

// Nanoseconds since 1970 at @time. A tick of the logical clock counts as a microsecond.
uint64_t span_real_time(const struct span *span, uint64_t time);

// Sets @list to the program's attributes and ours, with no key twice. It lasts until the next call.
void span_list_attributes(const struct span *span, GArray *list);

// Both append to @list, unless it has @key or the value is an empty string.
void attributes_offer(GArray *list, const char *key, struct value value);
void attributes_offer_text(GArray *list, const char *key, const char *text);

struct spans {
	// Set by the caller.
	uint64_t min; // shorter spans are left out
	uint64_t attributes_max, logs_max;
	int64_t now;

	GQueue ended; // struct span, the oldest first
	size_t ended_size;
	GHashTable *open; // struct span, so that they can be freed if the replay stops early
	struct links *links;
	struct link_makers makers;
	uint64_t loose_logs; // outside any span
};

void spans_init(struct spans *spans);
void spans_deinit(struct spans *spans);

void spans_take(struct spans *spans, const struct event *event);

// The oldest ended span, settled. The caller frees it.
struct span *spans_pop(struct spans *spans);
