// The registry gives sites and modules their ids, which last as long as the process, and copies
// what it is told into each recording's log before any record can refer to it.
#pragma once

#include "common/format/schema.h"

/*
 * The registry's lock also orders starting, stopping and forking against whoever holds it.
 * Context: inside a guard. Never record while holding it: a full ring would wait for the flusher.
 * The flusher only ever tries it.
 */
void registry_lock(void);
bool registry_trylock(void);
void registry_unlock(void);

// For callers that must not hang on a holder that will never come back. Waits a few seconds.
bool registry_lock_unless_stuck(void);

/*
 * fork() goes on to take malloc's locks, and a thread that holds one of those may need this one.
 * So across a fork it is only on loan, and whoever has waited long for it takes it over.
 * Return: whether the caller has the lock again. In a child that does not, the registry may be
 * half changed, and stays locked.
 */
void registry_lock_for_fork(void);
bool registry_relock_after_fork(void);

// These need the lock. They fill in the id; equal entries get the same one.

// Return: the id, or SITE_OVERFLOW past the limits.
uint32_t registry_add_site(struct site_entry *entry);
// Return: the id, or 0 past the limits.
uint32_t registry_add_module(struct module_entry *entry);
// Stamps @entry with the time and logs it, for the current recording only.
void registry_add_change(struct change_entry *entry);
// Likewise for the current recording only.
void registry_add_plan(const struct plan_entry *entry);

// A site whose name was made at run time.
struct named_site {
	uint64_t word; // as an inline site's
	uint32_t id;
};

// By name, kind and level. Lock-free, and needs no guard. Return: the site, or NULL if it is new.
struct named_site *registry_find_named(const struct site_entry *entry);
// Needs the lock. Past the limits, every new name gets one shared site, SITE_OVERFLOW.
struct named_site *registry_add_named(struct site_entry *entry);

// Under the lock: the entries of all sites and modules so far. It only grows, but may move.
struct text registry_entries(void);

// Under the lock: begin copying to @mapping's log, with all that is known so far; NULL ends it.
struct mapping;
bool registry_attach(struct mapping *mapping);
