// Hand-written spans, where the inline probes cannot do the job, and as functions.
#include <stdlib.h>

#include "policy/spans.h"
#include "policy/subtree.h"
#include "record/gate.h"
#include "record/guard.h"
#include "record/probe.h"
#include "record/registry.h"

#undef span_enter
#undef span_exit

#define NO_SPAN ((rec_span_t){ 0 })
// In the root of a subtree that is not recorded, in place of the key: an enter's is never odd.
#define UNRECORDED 1
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())

// Return: the site's word if it was looked up at @gate, else 0.
static uint32_t site_word(const uint64_t *site, uint64_t gate)
{
	// ORDER(site_read:A), pairs with site_define:A.
	uint64_t word = __atomic_load_n(site, __ATOMIC_ACQUIRE) ^ gate;

	return word >> 32 ? 0 : (uint32_t)word;
}

// Under the registry's lock, which keeps the gate as it is.
static uint32_t site_define(uint64_t *site, uint32_t id, const struct site_entry *entry)
{
	uint32_t word = record_word(id, 0) | (spans_judge(id, entry, site) ? 0 : REC_OUT_OF_LINE_);

	// ORDER(site_define:A), pairs with site_read:A. Whoever has the word has the log entry too.
	if (gate_load())
		__atomic_store_n(site, gate_load() | word, __ATOMIC_RELEASE);
	return word;
}

static uint32_t define_literal(uint64_t *site, const char *where, const char *function)
{
	struct site_entry entry = { .kind = SITE_SPAN, .function = text_of(function) };
	struct guard guard;

	for (; *where; where++)
		entry.line = entry.line * 10 + (uint64_t)(*where - '0');
	entry.file = text_of(where + 1);
	entry.name = text_of(entry.file.data + entry.file.size + 1);
	if (!guard_enter(&guard))
		return 0;
	registry_lock();

	uint32_t word = site_define(site, registry_add_site(&entry), &entry);

	registry_unlock();
	guard_exit(&guard);
	return word;
}

static uint32_t define_named(struct text name)
{
	struct guard guard;

	if (!guard_enter(&guard))
		return 0;
	registry_lock();

	struct named_site *site = registry_add_named(name);
	uint32_t word = site_define(&site->word, site->id, &(struct site_entry){ .name = name });

	registry_unlock();
	guard_exit(&guard);
	return word;
}

static rec_span_t enter(uint32_t word, uintptr_t sp)
{
	if (!word)
		return NO_SPAN;
	word &= ~REC_OUT_OF_LINE_;

	uint32_t site = record_site(word);
	struct verdict verdict = spans_verdict(site);
	bool is_root = verdict.root && subtree_enter(verdict, site, sp);
	rec_span_t span = { subtree_shows(verdict) ? probe_record(word) : 0 };

	if (is_root)
		span.bits =
			(span.bits ? span.bits : record_make(word, UNRECORDED)) | REC_OUT_OF_LINE_;
	return span;
}

rec_span_t rec_enter_(uint64_t *site, const char *where, const char *function)
{
	uint64_t gate = gate_settle();

	if (!gate)
		return NO_SPAN;
	uint32_t word = site_word(site, gate);

	return enter(word ? word : define_literal(site, where, function), CALLER_SP());
}

rec_span_t span_enter_named(const char *name)
{
	uint64_t gate = gate_load() ? gate_settle() : 0;

	if (!gate)
		return NO_SPAN;
	struct text text = text_of(name ? name : "(null)");
	struct named_site *site = registry_find_named(text);
	uint32_t word = site ? site_word(&site->word, gate) : 0;

	return enter(word ? word : define_named(text), CALLER_SP());
}

rec_span_t span_enter(const char *name)
{
	return span_enter_named(name);
}

void span_exit(rec_span_t span)
{
	uint64_t record = span.bits & ~(uint64_t)REC_OUT_OF_LINE_;

	// A span that span_enter() never returned must not pass for another kind of record.
	if (!record || record_kind(record))
		return;
	if (record_key(record) != UNRECORDED)
		probe_record(record + RECORD_EXIT);
	if (record != span.bits)
		subtree_exit(record_site(record), 0);
}
