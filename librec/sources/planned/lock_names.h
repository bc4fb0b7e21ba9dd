// The names of the program's pthread locks. A lock keeps its name in a *tag*, a word of its own
// that glibc clears when the lock is made and never reads. So a name ends with its lock, even where
// no call tells of that, as with std::mutex. A tag is the name's *ticket*, XORed with a hash of the
// lock's address: one that is new, was copied or is from another process gives no valid ticket.
// A forked child has the same hash and may share the lock's memory, so a ticket has the id of the
// process that made the name, above the name's index.
//
// Robust locks have no such word, and shared ones are not this process's to write to. Their tags
// lie in a table by address, where one may push another out. That lock is then named again.
// Context: any thread, signal handlers included, outside a guard. A new name takes a lock.
//
// Ordering:
//	lock_tag:A  lock_name:A   a name, before a tag that leads to it
#pragma once

#include "common/base/bytes.h"

#define LOCK_NAMES_MAX 8192
// Linux has no more process ids than this allows.
#define LOCK_TICKETS_MAX ((uint64_t)LOCK_NAMES_MAX << 22)
#define LOCK_SIDE_BITS 14
// The index for the locks of the C library, the loader and librec, which are not recorded.
#define LOCK_HIDDEN 0

enum lock_step {
	LOCK_WAIT,
	LOCK_ACQUIRE,
	LOCK_RELEASE,
	LOCK_GIVE_UP,
	LOCK_STEPS,
};

struct lock_name {
	uint64_t sites[LOCK_STEPS]; // words, as those of inline sites
	const char *where;          // as a probe's
	uint64_t ticket;
};

struct lock_names {
	uint64_t secret;
	struct lock_name names[LOCK_NAMES_MAX];
	uint64_t side[1 << LOCK_SIDE_BITS];
};

extern __attribute__((visibility("hidden"))) struct lock_names *lock_names;

// A call that takes a lock.
struct lock_caller {
	uintptr_t address;      // that it returns to; 0 for a call that lets the lock go
	const uintptr_t *frame; // what the caller has in its frame pointer's register
};

// Under the registry's lock, before each instrumenting. Return: false if out of memory.
bool lock_names_begin(void);

static inline uint64_t lock_hash(const void *lock)
{
	// Relaxed: a thread that is late to see a new one only names a lock again.
	return ((uintptr_t)lock ^ __atomic_load_n(&lock_names->secret, __ATOMIC_RELAXED)) *
	       0x9e3779b97f4a7c15;
}

static inline uint64_t *lock_side_tag(const void *lock)
{
	return &lock_names->side[lock_hash(lock) >> (64 - LOCK_SIDE_BITS)];
}

static inline uint64_t lock_name_of_ticket(uint64_t ticket)
{
	uint64_t index = ticket % LOCK_NAMES_MAX;

	// Relaxed: a ticket of this process comes from a tag, which orders it.
	return likely(__atomic_load_n(&lock_names->names[index].ticket, __ATOMIC_RELAXED) == ticket)
		       ? index
		       : ticket | LOCK_NAMES_MAX;
}

// Return: the index of the name that @tag gives @lock; LOCK_NAMES_MAX or more if it gives none.
// That is below LOCK_TICKETS_MAX if a related process has named the lock.
static inline uint64_t lock_name_find(const void *lock, const uint64_t *tag)
{
	// ORDER(lock_name:A), pairs with lock_tag:A.
	return lock_name_of_ticket(__atomic_load_n(tag, __ATOMIC_ACQUIRE) ^ lock_hash(lock));
}

// Names @lock by its symbol, or else by @caller, and sets its @tag. Return: the name's index.
uint64_t lock_name_give(const void *lock, uint64_t *tag, struct lock_caller caller);
