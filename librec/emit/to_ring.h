// The destination that writes a trace. It turns values, tasks and links into marks.
#pragma once

#include "emit/destination.h"

extern const struct destination to_ring;

// For emit_numbers(), and for a mark whose value is one string.
void to_ring_numbers(enum mark_kind kind, uint64_t about, const uint64_t *numbers, size_t count);
void to_ring_text(enum mark_kind kind, const char *text);

static inline enum mark_kind mark_kind_of(enum rec_event event)
{
	return event < REC_EVENT_LOG ? MARK_ATTR + (event - REC_EVENT_ATTR)
				     : MARK_LOG + (event - REC_EVENT_LOG);
}
// See MARK_THROWN.
void to_ring_thrown(uint32_t key, uint64_t landing, const char *type);
