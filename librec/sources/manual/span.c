// Hand-written spans, where the inline probes cannot do the job, and as functions.
#include "sources/manual/span.h"

#include "emit/write.h"
#include "policy/context.h"
#include "policy/sample.h"
#include "policy/spans.h"
#include "policy/subtree.h"
#include "sources/manual/site.h"

#undef span_enter
#undef span_exit
#undef rec_recording

struct admission span_admit(uint32_t site, uintptr_t sp)
{
	if (!site || subtree_is_skipped())
		return (struct admission){ 0 };
	struct verdict verdict = spans_verdict(site);
	bool is_root = (verdict.root || verdict.samples) && subtree_enter_span(verdict, site, sp);

	return (struct admission){ site, is_root, subtree_shows(verdict) };
}

rec_span_t span_begin(struct admission admission)
{
	uint32_t word = record_word(admission.site, 0);
	uint64_t record = admission.shows ? probe_record(word) : 0;

	if (admission.is_root)
		record = (record ? record : record_make(word, SPAN_UNRECORDED)) | REC_OUT_OF_LINE_;
	return (rec_span_t){ record };
}

uint64_t span_record(rec_span_t span)
{
	uint64_t record = span.bits & ~(uint64_t)REC_OUT_OF_LINE_;

	// A span that span_enter() never returned must not pass for another kind of record.
	return record_kind(record) || record_key(record) == SPAN_UNRECORDED ? 0 : record;
}

rec_span_t rec_enter_(uint64_t *site, const char *where, const char *function, int level)
{
	struct literal literal = { site, where, function };

	return span_begin(
		span_admit(site_of_literal(literal, SITE_SPAN, level, false), CALLER_SP()));
}

rec_span_t span_enter_named(const char *name)
{
	return span_begin(span_admit(site_of_name(name, SITE_SPAN, REC_INFO, false), CALLER_SP()));
}

rec_span_t span_enter(const char *name)
{
	return span_enter_named(name);
}

void span_exit(rec_span_t span)
{
	uint64_t record = span_record(span);

	if (record)
		probe_record(record + RECORD_EXIT);
	if (span.bits == REC_OFF_) {
		sample_set(SAMPLE_OUTSIDE);
	} else if (span.bits & REC_OUT_OF_LINE_ && !record_kind(span.bits)) {
		context_pop(record);
		subtree_exit(record_site(span.bits & ~(uint64_t)REC_OUT_OF_LINE_), 0);
	}
}

bool rec_recording(void)
{
	return gate_load();
}
