// Hand-written spans, where the inline probes cannot do the job, and as functions.
#include "emit/call.h"
#include "sources/manual/site.h"
#include "thread/self.h"

#undef span_enter
#undef span_exit
#undef rec_recording

rec_span_t rec_enter_(uint64_t *site, const char *where, const char *function, int level)
{
	struct literal literal = { site, where, function };
	uint64_t start = meter_begin(&self.meter), word = site_plain_word(site);
	rec_span_t span = { word ? self_try_plain(word) : 0 };

	if (!span.bits)
		span = call_enter_span(call_admit_span(
			site_of_literal(literal, SITE_SPAN, level, false), CALLER_SP()));
	meter_end(&self.meter, start);
	return span;
}

rec_span_t span_enter_named(const char *name)
{
	uint64_t start = meter_begin(&self.meter);
	rec_span_t span = call_enter_span(
		call_admit_span(site_of_name(name, SITE_SPAN, REC_INFO, false), CALLER_SP()));

	meter_end(&self.meter, start);
	return span;
}

rec_span_t span_enter(const char *name)
{
	return span_enter_named(name);
}

void span_exit(rec_span_t span)
{
	uint64_t start = meter_begin(&self.meter);

	if (!span.bits || (uint32_t)span.bits & (REC_OUT_OF_LINE_ | REC_KIND_) ||
	    !self_try_plain(span.bits + RECORD_EXIT))
		call_exit_span(span);
	meter_end(&self.meter, start);
}

bool rec_recording(void)
{
	return gate_load();
}
