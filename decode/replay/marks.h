// One table describes every kind of mark: what it is called, which fields it shows, and how a
// timeline draws it. Every command and export reads marks through it.
#pragma once

#include "replay/values.h"

#define FIELDS_MAX 7

enum field_form {
	// Each of these takes the mark's next value.
	FORM_VALUE,     // of any type
	FORM_NUMBER,    // unsigned
	FORM_NONZERO,   // unsigned; the field is left out if it is 0
	FORM_ADDRESS,   // 0x7f00
	FORM_HEX,       // 7f00
	FORM_COLOR,     // #rrggbb
	FORM_TRACE_ID,  // 32 hexadecimal digits, from two values
	FORM_SPAN_ID,   // 16 hexadecimal digits; the field is left out if they are all 0
	FORM_LOCK_MODE, // exclusive or shared; the field is left out of a hand-written mark
	FORM_TIME,      // CLOCK_MONOTONIC, shown as a time of the run
	FORM_THREAD,    // a thread's number, shown as its label
	// These take none.
	FORM_COUNT,   // mark->count
	FORM_NAME,    // of the site
	FORM_LEVEL,   // of the site
	FORM_SOURCE,  // FILE:LINE of the site; the field is left out if that is not known
	FORM_MESSAGE, // the site's name as a format, filled with all the values
};

struct field_type {
	const char *key; // NULL ends a list early
	enum field_form form;
};

// A marker is a mark as a timeline draws it.
enum marker_kind {
	MARKER_INSTANT,
	MARKER_STRETCH,  // lasts until its thread's next event
	MARKER_COUNTER,  // a point of a graph; its one field is a finite number
	MARKER_FLOW_OUT, // an instant where an arrow begins
	MARKER_FLOW_IN,  // an instant where an arrow ends
};

// An export that must leave markers out keeps those of the highest rank.
enum marker_rank {
	RANK_DETAIL = 1,
	RANK_USUAL,
	RANK_WARNING,
	RANK_ERROR,
	RANK_LOSS,
};

struct mark_type {
	const char *word; // as `dump` prints it; NULL for a kind that this reader does not know
	bool is_named; // by its site. The sites of other marks only give their place in the source
	struct field_type fields[FIELDS_MAX];
	struct {
		const char *category; // NULL if a timeline draws nothing
		const char *title;    // NULL if the first field is the title
		enum marker_rank rank;
		struct field_type fields[FIELDS_MAX];
		enum marker_kind kind;
	} marker;
	const char *span_key; // the key under which its first field is a value of its span, or NULL
};

const struct mark_type *mark_type(const struct mark *mark);

// What a MARK_SWITCH tells of, which is over when the mark comes. Its values cannot be true unless
// `from` is before the event.
struct time_off {
	uint64_t from, to;
	bool preempted;
};

struct time_off switch_read(const struct event *event);

bool mark_has_marker(const struct mark *mark);

// Of a marker of this @kind, whose site has @level.
enum marker_rank marker_rank(enum mark_kind kind, uint32_t level);

// All zeroes is ready for use, and may be read into any number of times.
typedef struct fields {
	struct field items[FIELDS_MAX];
	size_t count;
	GString *texts[FIELDS_MAX]; // for the fields whose text is not in the trace
} fields_t;

void fields_deinit(struct fields *fields);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fields_t, fields_deinit)

// Reads the fields of the mark of @event, by a list from its type. They last as long as the event.
void fields_read(struct fields *fields, const struct field_type types[FIELDS_MAX],
		 const struct event *event);

// The value that the mark of @event gives its span, read into @fields; or NULL if it gives none.
const struct field *mark_span_value(struct fields *fields, const struct event *event);

// The probe that made the mark, or NULL if its kind has none.
static inline const struct site *mark_site(const struct mark *mark)
{
	return mark->site && mark->site->id != SITE_UNKNOWN ? mark->site : NULL;
}
