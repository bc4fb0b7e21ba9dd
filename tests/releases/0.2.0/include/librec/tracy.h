/*
 * A back end that hands spans to Tracy's client. Include it in one file of the application, with
 * Tracy's headers on the path and TRACY_ENABLE defined, link the client, and start with
 *
 *	struct rec_options options = { .size = sizeof(options), .backend = &rec_tracy };
 *
 * A client need not be built with fibers: a task's zones end when it is suspended, and begin again
 * where it is resumed. Like the client, this allocates, so it is not for signal handlers.
 */
#ifndef LIBREC_TRACY_H
#define LIBREC_TRACY_H

#include <inttypes.h>
#include <librec.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracy/TracyC.h>

#ifndef TRACY_ENABLE
#error "<librec/tracy.h> needs -DTRACY_ENABLE"
#endif

#define REC_TRACY_ static __attribute__((no_instrument_function))
#define REC_TRACY_RED_ 0xd03030u
#define REC_TRACY_AMBER_ 0xe0a020u

/* Tracy gives C no version to test. 0.14 dropped the secure variants, and has new message calls. */
#ifdef TracyCSecureAlloc
#define REC_TRACY_SECURE_ , 1
#else
#define REC_TRACY_SECURE_
#endif

/* An open span, a running task, or both. A thread's form a chain, as do a suspended task's. */
struct rec_tracy_zone_ {
	struct rec_tracy_zone_ *outer, *inner;
	const struct ___tracy_source_location_data *place; /* NULL unless it is an open span */
	TracyCZoneCtx context;
	bool is_task;
};

struct rec_tracy_text_ {
	size_t size;
	char data[2 * REC_STRING_MAX];
};

static __thread struct rec_tracy_zone_ *rec_tracy_top_;

/* Tracy reads it at any later time, so it is never freed. */
REC_TRACY_ const struct ___tracy_source_location_data *rec_tracy_place_(struct rec_site *site)
{
	void *known = __atomic_load_n(&site->user, __ATOMIC_ACQUIRE);
	struct ___tracy_source_location_data *place;

	if (known || !(place = (struct ___tracy_source_location_data *)calloc(1, sizeof(*place))))
		return (const struct ___tracy_source_location_data *)known;
	place->name = site->name;
	place->function = site->function;
	place->file = site->file;
	place->line = site->line;
	if (__atomic_compare_exchange_n(&site->user, &known, (void *)place, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return place;
	free(place);
	return (const struct ___tracy_source_location_data *)known;
}

/* Puts the zone of @user on top of the thread's chain. Return: it, or NULL if out of memory. */
REC_TRACY_ struct rec_tracy_zone_ *rec_tracy_push_(void **user)
{
	if (!*user)
		*user = calloc(1, sizeof(struct rec_tracy_zone_));

	struct rec_tracy_zone_ *zone = (struct rec_tracy_zone_ *)*user;

	if (!zone || zone == rec_tracy_top_)
		return zone;
	zone->outer = rec_tracy_top_;
	if (zone->outer)
		zone->outer->inner = zone;
	return rec_tracy_top_ = zone;
}

/* Takes the zone of @user off the chain, with all above it, and frees it unless they are open. */
REC_TRACY_ void rec_tracy_pop_(void **user)
{
	struct rec_tracy_zone_ *zone = (struct rec_tracy_zone_ *)*user;

	rec_tracy_top_ = zone->outer;
	if (zone->outer)
		zone->outer->inner = NULL;
	if (zone->place || zone->inner)
		return;
	free(zone);
	*user = NULL;
}

REC_TRACY_ void rec_tracy_enter_(struct rec_site *site, void **user)
{
	struct rec_tracy_zone_ *zone = rec_tracy_push_(user);

	if (zone && (zone->place = rec_tracy_place_(site)))
		zone->context = ___tracy_emit_zone_begin(zone->place, 1);
}

REC_TRACY_ void rec_tracy_exit_(struct rec_site *site, void **user)
{
	struct rec_tracy_zone_ *zone = (struct rec_tracy_zone_ *)*user;

	(void)site;
	if (!zone)
		return;
	if (zone->place)
		___tracy_emit_zone_end(zone->context);
	zone->place = NULL;
	if (!zone->is_task)
		rec_tracy_pop_(user);
}

REC_TRACY_ void rec_tracy_resume_(struct rec_site *site, void **user)
{
	(void)site;
	for (struct rec_tracy_zone_ *zone = rec_tracy_push_(user); zone; zone = zone->inner) {
		zone->is_task = zone == *user;
		if (zone->place)
			zone->context = ___tracy_emit_zone_begin(zone->place, 1);
		rec_tracy_top_ = zone;
	}
}

REC_TRACY_ void rec_tracy_suspend_(struct rec_site *site, void **user)
{
	const struct rec_tracy_zone_ *task = (const struct rec_tracy_zone_ *)*user;

	(void)site;
	if (!task)
		return;
	for (struct rec_tracy_zone_ *zone = rec_tracy_top_; zone != task->outer; zone = zone->outer)
		if (zone->place)
			___tracy_emit_zone_end(zone->context);
	rec_tracy_pop_(user);
}

REC_TRACY_ void rec_tracy_put_(struct rec_tracy_text_ *text, const char *data, size_t size)
{
	if (size > sizeof(text->data) - text->size)
		size = sizeof(text->data) - text->size;
	memcpy(text->data + text->size, data, size);
	text->size += size;
}

REC_TRACY_ void rec_tracy_put_value_(struct rec_tracy_text_ *text, const struct rec_value *value)
{
	char word[32] = "";

	if (value->type == REC_STRING)
		rec_tracy_put_(text, value->as.string, value->size);
	else if (value->type == REC_BOOL)
		snprintf(word, sizeof(word), "%s", value->as.uint ? "true" : "false");
	else if (value->type == REC_DOUBLE)
		snprintf(word, sizeof(word), "%.15g", value->as.real);
	else if (value->type == REC_INT)
		snprintf(word, sizeof(word), "%" PRId64, value->as.sint);
	else
		snprintf(word, sizeof(word), "%" PRIu64, value->as.uint);
	rec_tracy_put_(text, word, strlen(word));
}

REC_TRACY_ void rec_tracy_say_(const struct rec_tracy_text_ *text, int level)
{
	uint32_t color = level < REC_WARN    ? 0
			 : level == REC_WARN ? REC_TRACY_AMBER_
					     : REC_TRACY_RED_;

#ifdef TracyCSecureAlloc
	if (color)
		___tracy_emit_messageC(text->data, text->size, color, 0);
	else
		___tracy_emit_message(text->data, text->size, 0);
#else
	/* Its severities are our levels, in the same order. */
	___tracy_emit_logString((int8_t)(TracyMessageSeverityTrace + level - REC_TRACE),
				(int32_t)color, 0, text->size, text->data);
#endif
}

REC_TRACY_ void rec_tracy_log_(const struct rec_site *site, const struct rec_value *values,
			       size_t count)
{
	struct rec_tracy_text_ text;
	const char *rest = site->name;

	text.size = 0;
	for (size_t i = 0; i < count; i++) {
		const char *slot = strstr(rest, "{}");
		size_t before = slot ? (size_t)(slot - rest) : strlen(rest);

		rec_tracy_put_(&text, rest, before);
		rec_tracy_put_(&text, " ", !slot);
		rec_tracy_put_value_(&text, &values[i]);
		rest += before + (slot ? 2 : 0);
	}
	rec_tracy_put_(&text, rest, strlen(rest));
	rec_tracy_say_(&text, site->level);
}

/* Tracy takes text and colours for the innermost zone only. Text for another is a message. */
REC_TRACY_ void rec_tracy_annotate_(const struct rec_site *site, const struct rec_tracy_zone_ *zone,
				    enum rec_event event, const struct rec_value *value)
{
	bool is_innermost = zone && zone == rec_tracy_top_ && zone->place;
	struct rec_tracy_text_ text;

	if (is_innermost && event != REC_EVENT_ATTR)
		___tracy_emit_zone_color(zone->context, event == REC_EVENT_COLOR
								? (uint32_t)value->as.uint
								: REC_TRACY_RED_);
	if (event == REC_EVENT_COLOR)
		return;
	text.size = 0;
	if (!is_innermost && zone && zone->place) {
		rec_tracy_put_(&text, zone->place->name, strlen(zone->place->name));
		rec_tracy_put_(&text, ": ", 2);
	}
	rec_tracy_put_(&text, site->name, strlen(site->name));
	rec_tracy_put_(&text, "=", 1);
	rec_tracy_put_value_(&text, value);
	if (is_innermost)
		___tracy_emit_zone_text(zone->context, text.data, text.size);
	else
		rec_tracy_say_(&text, REC_INFO);
}

REC_TRACY_ void rec_tracy_values_(struct rec_site *site, void **user, enum rec_event event,
				  const struct rec_value *values, size_t count)
{
	if (event < REC_EVENT_LOG)
		rec_tracy_annotate_(site, (const struct rec_tracy_zone_ *)*user, event, values);
	else if (event == REC_EVENT_LOG)
		rec_tracy_log_(site, values, count);
	else if (event == REC_EVENT_COUNTER && values->type == REC_DOUBLE)
		___tracy_emit_plot(site->name, values->as.real);
	else if (event == REC_EVENT_COUNTER && values->type != REC_STRING)
		___tracy_emit_plot_int(site->name, values->as.sint);
	else if (event == REC_EVENT_FRAME)
		___tracy_emit_frame_mark(site->name);
	else if (event == REC_EVENT_ALLOC && values[0].as.uint)
		___tracy_emit_memory_alloc((void *)(uintptr_t)values[0].as.uint,
					   values[1].as.uint REC_TRACY_SECURE_);
	else if (event == REC_EVENT_FREE && values[0].as.uint)
		___tracy_emit_memory_free((void *)(uintptr_t)values[0].as.uint REC_TRACY_SECURE_);
}

static const struct rec_backend rec_tracy = {
	sizeof(struct rec_backend),
	rec_tracy_enter_,
	rec_tracy_exit_,
	rec_tracy_values_,
	rec_tracy_resume_,
	rec_tracy_suspend_,
	NULL,
	NULL,
};

#endif
