// The ring file: what a recording keeps in shared memory, so that it outlives the process.
//
//	header | rings | log | a flight recorder's store | pool of segments and state chunks
//
// It is read on the machine that wrote it, but perhaps by a later version: a change of this layout
// needs a new RING_FILE_MAGIC, and a reader for the old one.
//
// Orderings, each a release and then an acquire:
//	log_append:A         log_read:A          entries before log_end
//	timescale_publish:A  timescale_read:A    one copy of the time scale before its number
//	state_chunk_file:A   state_chunk_read:A  a state chunk before its offset
#pragma once

#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "common/clock/timescale.h"
#include "common/ringfile/mailbox.h"
#include "common/ringfile/store.h"

#define RING_FILE_MAGIC 0x31676e6972636572ull // "recring1"
#define RING_FILE_PREFIX "librec-"
#define RING_FILE_SUFFIX ".rings"
#define CACHE_LINE 64
#define RING_MAX 32768
#define RING_HEADER_SIZE 128

struct ring_file_header {
	uint64_t magic;
	uint64_t id; // of the trace
	uint64_t pid;
	uint64_t log_size;
	char trace_path[PATH_MAX];

	_Atomic uint64_t ring_count;
	_Atomic uint64_t log_end;
	_Atomic uint64_t lost;  // enters and exits of threads with no ring, or after `error`
	_Atomic uint64_t error; // errno that stopped the writing; the rings then mean nothing
	_Atomic uint64_t spans_predate; // some may be open that no record has entered
	_Atomic uint64_t rules_changed; // so may functions, at any depth

	// The flusher fills one copy and then counts it in, so a death leaves the other whole.
	_Atomic uint64_t timescale_number;
	struct timescale timescales[2];

	struct store store;
	struct mailbox mailbox;
};

// Parts start at multiples of the largest page size.
#define RING_FILE_ALIGN 65536
#define RING_FILE_RINGS RING_FILE_ALIGN
#define RING_FILE_LOG (RING_FILE_RINGS + (uint64_t)RING_MAX * RING_HEADER_SIZE)
