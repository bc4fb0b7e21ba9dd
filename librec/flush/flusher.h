// The flusher moves records from the rings to the sink. It calls neither malloc, stdio's streams
// nor the loader, and waits for no lock, so a thread that waits for it cannot deadlock.
//
// It sleeps until a ring has a backlog, somebody asks, or the next tick, at which it takes all.
#pragma once

#include "flush/sink.h"
#include "record/lane.h"

// The flusher's side of a ring.
struct drain {
	struct stream stream;
	struct segment *segment; // that holds stream.pos; NULL until the ring has begun
	uint64_t name_checked;   // the last thread whose name was looked up
	bool unreleased;
};

struct flusher {
	struct recording *recording;
	struct mapping *mapping;
	struct sink *sink;
	struct encoder encoder;
	struct drain *drains; // by ring
	size_t drain_count;
	uint64_t log_written;
	uint64_t lost; // counted by the chunks in the file

	// Stored by other threads. A request is served when `served` has caught up with its ticket.
	_Atomic uint32_t requested;
	_Atomic bool stopping;
	_Atomic uint32_t frames_wanted; // of this ring, plus one

	_Atomic uint32_t served;
	_Atomic uint64_t progress;
	struct buffer frames; // the answer to frames_wanted: enters, innermost first
};

bool flusher_init(struct flusher *flusher, struct recording *recording, struct sink *sink,
		  struct anchor first);
void flusher_deinit(struct flusher *flusher);

// Context: the flusher's thread.
void flusher_take_anchor(struct flusher *flusher);
// Returns after flusher_stop(), with the rings empty.
void flusher_run(struct flusher *flusher);
// Completes @ending and writes it. Return: 0 or a negative errno.
int flusher_end_trace(struct flusher *flusher, struct ending *ending);

// Context: any other thread.

// Waits up to @patience_ns for all that is committed to be in the sink. Return: 0 or a negative
// errno.
int flusher_flush(struct flusher *flusher, uint64_t patience_ns);
// The enters of the spans that are open on @lane, innermost first, or NULL if the flusher is held
// up. One caller at a time.
const struct buffer *flusher_open_frames(struct flusher *flusher, const struct lane *lane);
void flusher_stop(struct flusher *flusher);
// Once its thread has ended.
bool flusher_left_spans_open(const struct flusher *flusher);
