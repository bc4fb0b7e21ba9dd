// Attributes, log messages, counters, frames, memory and locks: values on their way into a ring.
#include "sources/manual/mark.h"

#include "backend/backend.h"
#include "common/clock/clock.h"
#include "common/ring/commit.h"
#include "emit/write.h"
#include "policy/spans.h"
#include "policy/subtree.h"
#include "sources/manual/site.h"
#include "sources/manual/span.h"

_Static_assert(REC_UINT == (int)VALUE_UINT && REC_INT == (int)VALUE_INT &&
		       REC_DOUBLE == (int)VALUE_DOUBLE && REC_BOOL == (int)VALUE_BOOL,
	       "numbers keep their type");

// What the strings of one mark may take together.
#define STRINGS_MAX (RECORD_VALUES_MAX - sizeof(uint64_t) - REC_VALUES_MAX * VALUE_OVERHEAD)

static enum mark_kind kind_of(enum rec_event event)
{
	return event < REC_EVENT_LOG ? MARK_ATTR + (event - REC_EVENT_ATTR)
				     : MARK_LOG + (event - REC_EVENT_LOG);
}

static __attribute__((noinline)) uint8_t *put_string(uint8_t *to, const struct rec_value *value,
						     size_t *room)
{
	const char *string = value->as.string ? value->as.string : "(null)";
	struct text whole = { string, value->size && value->as.string
					      ? value->size
					      : strnlen(string, REC_STRING_MAX + 1) };
	struct text kept = text_clip(whole, min_u64(*room, REC_STRING_MAX));

	*room -= kept.size;
	return value_put(to, (struct value){ .type = kept.size < whole.size ? VALUE_STRING_CUT
									    : VALUE_STRING,
					     .text = kept });
}

static inline uint8_t *put_about(uint8_t *to, enum mark_kind kind, uint64_t about)
{
	memcpy(to, &about, sizeof(about));
	return mark_is_about_span(kind) ? to + sizeof(about) : to;
}

static inline __attribute__((always_inline)) void put(enum rec_event event, uint32_t site,
						      uint64_t about,
						      const struct rec_value *values, size_t count)
{
	enum mark_kind kind = kind_of(event);
	struct mark_draft draft;
	uint8_t *end = put_about(draft.values, kind, about);
	size_t room = STRINGS_MAX;

	if (unlikely(backend_is_on())) {
		backend_values(event, site, about, values, count);
		return;
	}
	for (const struct rec_value *value = values; count--; value++) {
		if (value->type == REC_STRING)
			end = put_string(end, value, &room);
		else if ((unsigned)value->type < REC_STRING)
			end = value_put(end, (struct value){ .type = (enum value_type)value->type,
							     .uint = value->as.uint });
		else
			end = value_put(end, value_string(text_of("(unknown type)")));
	}
	probe_commit_mark(&draft, kind, site, (size_t)(end - draft.values));
}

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
		put(event, id, about, values, what >> 16);
}

/*
 * Does the job if the values are a few numbers, the site needs no decision, and an inline probe
 * could store a record now. That last rules out guards, subtrees, back ends and the monotonic
 * clock.
 */
static inline bool put_quickly(const uint64_t *site, unsigned what, rec_span_t span,
			       const struct rec_value *values)
{
	// Relaxed, and only once: a handler may put a real lane in place of the closed stand-in.
	const struct rec_lane_ *lane = __atomic_load_n(&rec_thread_.lane, __ATOMIC_RELAXED);
	uint64_t gate = gate_load();
	// ORDER(site_read:A), pairs with site_define:A.
	uint64_t word = __atomic_load_n(site, __ATOMIC_ACQUIRE) ^ gate;
	// Relaxed, both: commit() tests the limit again.
	bool timed = __atomic_load_n(&lane->timed_limit, __ATOMIC_RELAXED);

	if (!gate || word >= REC_OUT_OF_LINE_ ||
	    (!timed && !__atomic_load_n(&lane->logical_limit, __ATOMIC_RELAXED)))
		return false;

	uint64_t draft[3 + RECORD_NUMBERS_MAX + 1], types = 0;
	enum mark_kind kind = kind_of((enum rec_event)(what & 255));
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
	uint64_t *write_pos = rec_thread_.write_pos;
	// Read before the clock: if a handler records in between, the commit fails.
	uint64_t pos = __atomic_load_n(write_pos, __ATOMIC_ACQUIRE);

	draft[1] = timed && !is_about_span ? counter_read() : RECORD_NO_TIME;
	draft[!timed] = record;
	return commit((const void *)lane, write_pos, rec_thread_.rseq_cs, pos, &draft[!timed],
		      record_size(record, timed ? 16 : 8));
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
		mark_misuse("the pointer to a value was NULL");
	else if (count > REC_VALUES_MAX)
		mark_misuse("a log message had more than 8 values");
	else
		put(event, id, about, values, count);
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

void mark_numbers(enum mark_kind kind, uint64_t about, const uint64_t *numbers, size_t count)
{
	struct mark_draft draft;
	uint8_t *end = put_about(draft.values, kind, about);

	for (size_t i = 0; i < count; i++)
		end = value_put(end, value_uint(numbers[i]));
	probe_commit_mark(&draft, kind, 0, (size_t)(end - draft.values));
}

void mark_misuse(const char *what)
{
	struct mark_draft draft;
	uint8_t *end = value_put(draft.values, value_string(text_of(what)));

	probe_commit_mark(&draft, MARK_MISUSE, 0, (size_t)(end - draft.values));
}
