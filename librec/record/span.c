// Hand-written spans, where the inline probes cannot do the job, and as functions.
#include <stdlib.h>

#include "record/gate.h"
#include "record/guard.h"
#include "record/probe.h"
#include "record/registry.h"

#undef span_enter
#undef span_exit

#define NO_SPAN ((rec_span_t){ 0 })

// Return: the site's word if it was looked up at @gate, else 0.
static uint32_t site_word(const uint64_t *site, uint64_t gate)
{
	// ORDER(site_read:A), pairs with site_define:A.
	uint64_t word = __atomic_load_n(site, __ATOMIC_ACQUIRE) ^ gate;

	return word >> 32 ? 0 : (uint32_t)word;
}

// Under the registry's lock, which keeps the gate as it is.
static uint32_t site_define(uint64_t *site, uint32_t id)
{
	uint32_t word = record_word(id, 0);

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

	uint32_t word = site_define(site, registry_add_site(&entry));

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
	uint32_t word = site_define(&site->word, site->id);

	registry_unlock();
	guard_exit(&guard);
	return word;
}

static rec_span_t enter(uint32_t word)
{
	return word ? (rec_span_t){ probe_record(word) } : NO_SPAN;
}

rec_span_t rec_enter_(uint64_t *site, const char *where, const char *function)
{
	uint64_t gate = gate_settle();

	if (!gate)
		return NO_SPAN;
	uint32_t word = site_word(site, gate);

	return enter(word ? word : define_literal(site, where, function));
}

rec_span_t span_enter_named(const char *name)
{
	uint64_t gate = gate_load() ? gate_settle() : 0;

	if (!gate)
		return NO_SPAN;
	struct text text = text_of(name ? name : "(null)");
	struct named_site *site = registry_find_named(text);
	uint32_t word = site ? site_word(&site->word, gate) : 0;

	return enter(word ? word : define_named(text));
}

rec_span_t span_enter(const char *name)
{
	return span_enter_named(name);
}

void span_exit(rec_span_t span)
{
	// A span that span_enter() never returned must not pass for another kind of record.
	if (span.bits && !record_kind(span.bits))
		probe_record((span.bits & ~(uint64_t)REC_OUT_OF_LINE_) + RECORD_EXIT);
}
