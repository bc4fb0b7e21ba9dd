#include "query/span_id.h"

#include <inttypes.h>

struct span_id {
	uint64_t pid; // or 0
	uint64_t thread, id;
};

struct human span_id_text(const struct thread *thread, uint64_t id)
{
	return human_printf("%s:%" PRIu64, thread->label, id);
}

// Return: whether @thread holds the span. Decodes only the chunks in which that begins and ends.
static bool span_find(struct walker *walker, const struct thread *thread, uint64_t id,
		      struct found_span *span)
{
	const struct selection selection = {
		.from = thread_time_before(&walker->unpacker, thread, id), .lookahead = true
	};
	const struct anomalies before = walker->anomalies;
	struct walk *walk = walk_create(walker, thread, &selection);
	const struct event *event;

	while ((event = walk_next(walk)))
		if (event->kind == EVENT_ENTER && event->stack[event->depth - 1].id >= id)
			break;
	const struct frame *frame = event ? event_frame(event) : NULL;
	bool found = frame && frame->id == id;

	if (found)
		*span = (struct found_span){ thread,       frame->site, id,
					     frame->start, frame->end,  frame_shown_flags(frame) };
	walk_destroy(walk);
	walker->anomalies = before;
	return found;
}

static bool span_id_parse(const char *text, struct span_id *parsed)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", -1);
	uint64_t numbers[3] = { 0 };
	size_t count = g_strv_length(parts);

	if (count < 2 || count > 3)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!g_ascii_string_to_unsigned(parts[i], 10, 1, UINT64_MAX,
						&numbers[3 - count + i], NULL))
			return false;
	*parsed = (struct span_id){ numbers[0], numbers[1], numbers[2] };
	return true;
}

bool span_id_resolve(struct query *query, const char *flag, const char *text,
		     struct found_span *span, GError **error)
{
	const struct thread *named = NULL;
	struct found_span found = { 0 }, other;
	struct span_id wanted;

	if (!span_id_parse(text, &wanted))
		return set_error(
			error,
			"%s: expected a span's ID, [PID:]THREAD:N as `rectrace slowest` prints it, "
			"not '%s'",
			flag, text);
	EACH_POINTER (struct thread, thread, query->run->threads) {
		uint64_t pid = thread->trace->info.pid;

		if (thread->number != wanted.thread || (wanted.pid && pid != wanted.pid))
			continue;
		named = thread;
		if (!span_find(&query->walker, thread, wanted.id, &other))
			continue;
		if (!found.thread)
			found = other;
		else if (found.thread->trace->info.pid != pid)
			return set_error(
				error,
				"%s %s: several processes have such a span; add the pid, as in %s",
				flag, text, span_id_text(thread, wanted.id).text);
		else
			query_hint(query, "%s %s: taking the span in %s; %s has one too", flag,
				   text, found.thread->trace->path, thread->trace->path);
	}
	if (!named)
		return set_error(error,
				 "%s %s: there is no such thread; `rectrace info` lists them", flag,
				 text);
	if (!found.thread)
		return set_error(error, "%s %s: thread %s has no span %" PRIu64 "%s", flag, text,
				 named->label, wanted.id,
				 named->dropped ? " in the part that the flight recorder kept"
						: "");
	*span = found;
	return true;
}

struct human trace_trigger_id(const struct trace *trace)
{
	return human_printf("%s:%" PRIu64, thread_label(trace, trace->ending.trigger_thread).text,
			    trace->ending.trigger_span);
}

struct human firing_id(const struct trace *trace, const struct firing *firing)
{
	return human_printf("%s:%" PRIu64, thread_label(trace, firing->thread).text, firing->span);
}
