#include "query/extent.h"

#include <inttypes.h>

#include "base/sentences.h"
#include "query/omissions.h"
#include "query/span_id.h"

#define PARTS_MAX 8

static char *join_parts(GPtrArray *parts)
{
	if (parts->len > PARTS_MAX) {
		g_ptr_array_set_size(parts, PARTS_MAX);
		sentences_add(parts, "and more");
	}
	return parts->len ? g_strjoinv("; ", (char **)parts->pdata) : NULL;
}

// When the trace's first event came. A setting made by then held from the start.
static uint64_t first_event(const struct trace *trace)
{
	uint64_t first = UINT64_MAX;

	for (unsigned i = 0; !trace->run->logical && i < trace->threads->len; i++)
		first = min_u64(first, ((const struct thread *)trace->threads->pdata[i])->first);
	return first;
}

// A logical trace has no times to compare a change with, so there every request counts as late.
static bool is_late(const struct trace *trace, const struct change *change, uint64_t first)
{
	return trace->run->logical ? change->requested : change->time > first;
}

// Return: the value, from 1, of the setting @kind; or 0 if it changed while the trace had events.
// The text of a change counts too, except for the name that a sample rate applies to.
static uint64_t constant_setting(const struct trace *trace, enum change_kind kind)
{
	uint64_t value = 1, first = first_event(trace);
	const char *text = "";
	bool is_set = false;

	EACH_ELEMENT (const struct change, change, trace->changes) {
		if (change->kind != kind ||
		    (max_u64(change->value, 1) == value &&
		     (kind == CHANGE_SAMPLE || !strcmp(change->text, text))))
			continue;
		if (is_set || is_late(trace, change, first))
			return 0;
		value = max_u64(change->value, 1);
		text = change->text;
		is_set = true;
	}
	return value;
}

uint64_t run_sample_rate(const struct run *run)
{
	uint64_t rate = constant_setting(run->traces->pdata[0], CHANGE_SAMPLE);

	for (unsigned i = 1; i < run->traces->len; i++)
		if (constant_setting(run->traces->pdata[i], CHANGE_SAMPLE) != rate)
			return 0;
	return rate;
}

static bool trace_has_wrapped(const struct trace *trace)
{
	// Threads are numbered from 1, so a number above the count means that one is gone.
	EACH_POINTER (const struct thread, thread, trace->threads)
		if (trace->info.keep && (thread->dropped || thread->number > trace->threads->len))
			return true;
	return false;
}

static void add_rotation(GPtrArray *parts, const struct trace *trace)
{
	uint64_t first = trace_file(trace, 0)->number, last = trace->info.file;
	bool goes_on = trace->ending.kind == ENDING_ROTATED;

	if (first <= 1 && !goes_on)
		return;
	struct human files = first == last
				     ? human_printf("file %" PRIu64, first)
				     : human_printf("files %" PRIu64 " to %" PRIu64, first, last);

	if (trace->run->traces->len > 1)
		sentences_add(parts, "only rotated %s of process %" PRIu64, files.text,
			      trace->info.pid);
	else
		sentences_add(parts, "only %s of a rotated trace%s", files.text,
			      goes_on ? "" : ", its newest");
}

static void add_trace_parts(GPtrArray *parts, const struct trace *trace, bool one_rate)
{
	bool hangs = trace->firings->len && g_array_index(trace->firings, struct firing, 0).open;

	if (trace->ending.trigger_span)
		sentences_add(parts, "a snapshot taken because span %s was %s",
			      trace_trigger_id(trace).text, hangs ? "still open" : "slow");
	else if (trace->ending.kind == ENDING_SNAPSHOT)
		sentences_add(parts, "a snapshot");
	add_rotation(parts, trace);
	if (trace_has_wrapped(trace))
		sentences_add(parts, "only the window that the flight recorder kept");
	if (!constant_setting(trace, CHANGE_FILTER))
		sentences_add(parts, "only what passed a filter that changed while it ran");
	if (!constant_setting(trace, CHANGE_LEVEL))
		sentences_add(parts, "only what passed a level that changed while it ran");
	for (unsigned i = 0; i < trace->changes->len && parts->len <= PARTS_MAX; i++) {
		const struct change *change = &g_array_index(trace->changes, struct change, i);

		if (change->kind == CHANGE_SAMPLE && change->value > 1)
			sentences_add(parts, "a sample of 1 in %" PRIu64 " %s spans%s",
				      change->value, *change->text ? change->text : "outermost",
				      one_rate ? "" : " for part of the run");
		else if (change->kind == CHANGE_PAUSE && change->value)
			sentences_add(parts, "only the time when recording was not paused");
	}
}

GPtrArray *run_parts(const struct run *run)
{
	GPtrArray *parts = sentences_create();
	bool one_rate = run_sample_rate(run);

	for (unsigned i = 0; i < run->traces->len && parts->len <= PARTS_MAX; i++)
		add_trace_parts(parts, run->traces->pdata[i], one_rate);
	return parts;
}

char *run_extent(const struct run *run)
{
	g_autoptr(GPtrArray) parts = run_parts(run);

	return join_parts(parts);
}

char *query_extent(const struct query *query)
{
	g_autoptr(GArray) omissions = query_omissions(query);
	g_autoptr(GPtrArray) parts = run_parts(query->run);

	EACH_ELEMENT (const struct omitted, omitted, omissions)
		sentences_add(parts, "the trace %s", omitted->text);
	if (selection_has_window(&query->selection))
		sentences_add(parts, "the window only");
	if (query->selection.spans)
		sentences_add(parts, "only the spans that --where or --span selects");
	if (query->selection.min)
		sentences_add(parts, "no calls shorter than --min");
	return join_parts(parts);
}
