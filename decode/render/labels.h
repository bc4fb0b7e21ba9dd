// The names of a run, and where they come from, each escaped once for one kind of output.
#pragma once

#include "base/units.h"
#include "render/json.h"
#include "replay/event.h"

typedef struct labels {
	enum escape style;
	struct text *names, *sources; // by name index; empty until first used
	struct text *threads;         // by thread index; likewise
	GHashTable *callers;          // struct site to char *
	GStringChunk *strings;
} labels_t; // g_autoptr() needs a name of one word

struct labels *labels_create(const struct run *run, enum escape style);
void labels_destroy(struct labels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(labels_t, labels_destroy)

// A short label is copied as a block of this size, which takes no call.
#define LABEL_BLOCK 48
#define LINE_ROOM 512 // see label_put()

// Escapes @string into @slot, and returns it. Every label is also terminated.
struct text labels_fill(struct labels *labels, struct text *slot, const char *string);

static inline struct text label_name(struct labels *labels, const struct name *name)
{
	struct text *slot = &labels->names[name->index];

	if (likely(slot->data))
		return *slot;
	return labels_fill(labels, slot,
			   labels->style == ESCAPE_TERMINAL ? name->shown : name->text);
}

// That of its name.
static inline struct text label_frame(struct labels *labels, const struct frame *frame)
{
	struct text label = labels->names[frame->name];

	return likely(label.data) ? label : label_name(labels, frame->site->name);
}

static inline struct text label_thread(struct labels *labels, const struct thread *thread)
{
	struct text *slot = &labels->threads[thread->index];

	return likely(slot->data) ? *slot : labels_fill(labels, slot, thread->label);
}

// Goes on from @at with the label of a name or a thread, and returns its end. The line must have
// begun with out_room(LINE_ROOM), which is for its other parts and a LABEL_BLOCK for each label.
static inline char *label_put(struct out *out, char *at, struct text label)
{
	if (likely(label.size <= LABEL_BLOCK)) {
		memcpy(at, label.data, LABEL_BLOCK);
		return at + label.size;
	}
	out->at = at;
	out_text(out, label);
	return out_room(out, LINE_ROOM);
}

// "FILE:LINE", or an empty text if that is not known.
struct text label_source(struct labels *labels, const struct name *name);

// "FILE:LINE" or "MODULE+0xADDRESS" of the call, or an empty text. Equal texts share their bytes.
struct text label_caller(struct labels *labels, const struct site *site);

// Prints @name on a line that has @used columns, shortened if it then fits the terminal.
void put_name(struct out *out, const struct name *name, size_t used);

// Prints "  FILE:LINE" and "  from FILE:LINE", where asked for and known.
void put_origin(struct out *out, struct labels *labels, const struct site *site, bool source,
		bool caller);

// Likewise writes "file", "line" and "caller". @labels must be for JSON.
void json_origin(struct json *json, struct labels *labels, const struct site *site, bool source,
		 bool caller);

// A word for each enum frame_flag in @flags.
struct human frame_flags_join(uint32_t flags, const char *separator);

// Prints the same words in parentheses, unless there are none.
void put_frame_note(struct out *out, uint32_t flags);

// Writes "flags", a list of those words, unless there are none.
void json_frame_flags(struct json *json, uint32_t flags);

// Prints "thread 2 (worker)".
void put_thread_title(struct out *out, const struct thread *thread);

// "4 threads", or "4 threads and 100 tasks". @threads holds struct thread.
struct human human_threads(const GPtrArray *threads);
uint64_t count_tasks(const GPtrArray *threads);

// "exited with status 3", "killed by SIGSEGV", "still running"; only what is known.
struct human trace_ending_text(const struct trace *trace);

// "rdtsc", "monotonic", "logical"
const char *clock_name(const struct trace *trace);
