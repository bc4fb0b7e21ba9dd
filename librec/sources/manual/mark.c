// Attributes, log messages, counters, frames, memory and locks.
#include "emit/call.h"
#include "emit/emit.h"
#include "emit/to_ring.h"
#include "policy/spans.h"
#include "policy/subtree.h"
#include "sources/manual/site.h"

// A free is kept wherever it falls, since its allocation may have been.
static bool shows(enum rec_event event, uint32_t site)
{
	return site && (event == REC_EVENT_FREE || subtree_shows(spans_verdict(site)));
}

static __attribute__((noinline)) void put_slowly(uint64_t *site, const char *where,
						 const char *function, unsigned what,
						 rec_span_t span, const struct rec_value *values)
{
	enum rec_event event = (enum rec_event)(what & 255);
	bool is_about_span = event < REC_EVENT_LOG;
	uint64_t about = span_record(span);

	if (is_about_span && !about)
		return;
	uint32_t id = site_of_literal((struct literal){ site, where, function }, SITE_LABEL,
				      (int)(what >> 8 & 255), is_about_span);

	if (is_about_span ? id : shows(event, id))
		emit_values(event, id, about, values, what >> 16);
}

// Does the job if the values are a few numbers, neither the site nor a subtree needs a decision,
// and the ring has room.
static inline bool put_quickly(const uint64_t *site, unsigned what, rec_span_t span,
			       const struct rec_value *values)
{
	uint64_t gate = gate_load();
	// ORDER(site_read:A), pairs with site_define:A.
	uint64_t word = __atomic_load_n(site, __ATOMIC_ACQUIRE) ^ gate;

	if (!gate || word >= REC_OUT_OF_LINE_ || self.flow->subtrees.hides)
		return false;

	uint64_t draft[3 + RECORD_NUMBERS_MAX + 1], types = 0;
	enum mark_kind kind = mark_kind_of((enum rec_event)(what & 255));
	bool is_about_span = mark_is_about_span(kind);
	size_t count = what >> 16;

	if (count > RECORD_NUMBERS_MAX ||
	    (is_about_span && (!span.bits || span.bits & (REC_OUT_OF_LINE_ | REC_KIND_))))
		return false;
	draft[2] = span.bits;
	for (size_t i = count; i--;) {
		if ((unsigned)values[i].type >= REC_STRING)
			return false;
		types = (types << RECORD_TYPE_BITS) + values[i].type + 1;
		draft[2 + is_about_span + i] = values[i].as.uint;
	}

	uint64_t record = record_make_mark(kind, record_site(word), 8 * (is_about_span + count)) |
			  types << RECORD_TYPES_SHIFT;

	return self_try_write(record, draft, 8 * (is_about_span + count));
}

void rec_mark_(uint64_t *site, const char *where, const char *function, unsigned what,
	       rec_span_t span, const struct rec_value *values)
{
	if (unlikely(!put_quickly(site, what, span, values)))
		put_slowly(site, where, function, what, span, values);
}

static void put_named(enum rec_event event, int level, uint64_t about, const char *name,
		      const struct rec_value *values, size_t count)
{
	uint32_t id = site_of_name(name, SITE_LABEL, level, about);

	if (!(about ? id : shows(event, id)))
		return;
	if (count && !values)
		emit_misuse("the pointer to a value was NULL");
	else if (count > REC_VALUES_MAX)
		emit_misuse("a log message had more than 8 values");
	else
		emit_values(event, id, about, values, count);
}

void span_attr_named(rec_span_t span, const char *key, const struct rec_value *value)
{
	if (span_record(span))
		put_named(REC_EVENT_ATTR, REC_INFO, span_record(span), key, value, 1);
}

void rec_counter_named(const char *name, const struct rec_value *value)
{
	put_named(REC_EVENT_COUNTER, REC_INFO, 0, name, value, 1);
}

void rec_log_named(int level, const char *format, const struct rec_value *values, size_t count)
{
	level = level < REC_TRACE ? REC_TRACE : level;
	put_named(REC_EVENT_LOG, level > REC_ERROR ? REC_ERROR : level, 0, format, values, count);
}
