// From a hand-written probe to its site's word: see <librec/probe.h>.
// Context: any thread, signal handlers included, outside a guard. A new site takes a lock.
#pragma once

#include "common/format/record.h"
#include "common/format/schema.h"
#include "recording/gate.h"

// What a macro passes.
struct literal {
	uint64_t *word;
	const char *where, *function;
};

uint32_t site_define(struct literal literal, enum site_kind kind, int level, bool always);

// The site's id, or 0 if it is switched off or nothing is recorded. @always: the filter and the
// level have no say.
static inline uint32_t site_of_literal(struct literal literal, enum site_kind kind, int level,
				       bool always)
{
	uint64_t gate = gate_load();
	// ORDER(site_read:A), pairs with site_define:A.
	uint64_t word = __atomic_load_n(literal.word, __ATOMIC_ACQUIRE) ^ gate;

	if (likely(gate && !(word >> 32)))
		return record_site(word & ~REC_OUT_OF_LINE_);
	return site_define(literal, kind, level, always);
}

// The word of the site's records, or 0 unless it has been looked up and every call is recorded.
static inline uint64_t site_plain_word(const uint64_t *site)
{
	uint64_t gate = gate_load();
	// ORDER(site_read:A), pairs with site_define:A.
	uint64_t word = __atomic_load_n(site, __ATOMIC_ACQUIRE) ^ gate;

	return gate && word < REC_OUT_OF_LINE_ ? word : 0;
}

// As site_of_literal(), for a name that was made at run time.
uint32_t site_of_name(const char *name, enum site_kind kind, int level, bool always);

struct text literal_name(struct literal literal);
