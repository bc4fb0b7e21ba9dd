// The ring file: what a recording keeps in shared memory, so that it outlives the process.
//
//	header | rings | log | a flight recorder's store | pool of segments and state chunks
//
// It is read on the machine that wrote it, but perhaps by a later version: a change of this layout
// or of the records needs a new RING_FILE_MAGIC, and a reader for the old one.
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
#include "common/format/schema.h"
#include "common/ringfile/family.h"
#include "common/ringfile/mailbox.h"
#include "common/ringfile/store.h"

#define RING_FILE_MAGIC 0x32676e6972636572ull // "recring2"
// Of 0.1.0, which has the same layout and fewer kinds of record. It leaves later rings alone.
#define RING_FILE_MAGIC_1 0x31676e6972636572ull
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

	// 0.1.0 has none of the rest, and left it zero.
	uint64_t has_family;            // the page at RING_FILE_FAMILY is there, and is looked at
	_Atomic uint64_t private_pages; // that stand in for the file's, which are holes
	_Atomic uint64_t omitted[32];   // by enum omission
	struct answer_rest answer_rest;
	uint64_t run; // of the trace
};

// Parts start at multiples of the largest page size.
#define RING_FILE_ALIGN 65536
#define RING_FILE_RINGS RING_FILE_ALIGN
#define RING_FILE_FAMILY (RING_FILE_RINGS - FAMILY_SIZE)
#define RING_FILE_LOG (RING_FILE_RINGS + (uint64_t)RING_MAX * RING_HEADER_SIZE)

_Static_assert(sizeof(struct ring_file_header) <= RING_FILE_FAMILY, "they do not overlap");

static inline bool is_ring_file_magic(uint64_t magic)
{
	return magic == RING_FILE_MAGIC || magic == RING_FILE_MAGIC_1;
}

static inline void ring_file_omit(struct ring_file_header *header, enum omission kind,
				  uint64_t count)
{
	atomic_fetch_add(&header->omitted[kind], count);
	if (kind <= OMITTED_TOO_DEEP)
		atomic_fetch_add(&header->lost, count);
}

static inline struct family *ring_file_family(const struct ring_file_header *header)
{
	return (void *)((char *)header + RING_FILE_FAMILY);
}

// Fills in what @ending has from the header.
static inline void ring_file_account(const struct ring_file_header *header, struct ending *ending)
{
	ending->lost = header->lost;
	ending->error = header->error;
	for (size_t kind = 0; kind < OMISSION_KINDS; kind++)
		ending->omitted[kind] = header->omitted[kind];
	if (header->has_family)
		ending->omitted[OMITTED_CHILDREN] = ring_file_family(header)->unrecorded;
}
