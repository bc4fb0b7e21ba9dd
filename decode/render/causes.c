#include "render/causes.h"

#include "query/span_id.h"
#include "render/results.h"

static const struct {
	const char *key, *words;
} activities[ACTIVITY_COUNT] = {
	[ACTIVITY_UNKNOWN] = { "unknown", "" },
	[ACTIVITY_COMPUTING] = { "computing", "computing " },
	[ACTIVITY_SLEEPING] = { "sleeping", "asleep " },
	[ACTIVITY_RUNNABLE] = { "runnable", "waiting for a core " },
	[ACTIVITY_LOCK] = { "lock", "waiting for lock " },
	[ACTIVITY_SUSPENDED] = { "suspended", "suspended " },
	[ACTIVITY_PROBES] = { "probes", "spent on the recorder's probes " },
	[ACTIVITY_RECORDER] = { "recorder", "held up by the recorder " },
};

static void append_quoted(GString *text, const char *before, const char *name)
{
	g_string_append_printf(text, "%s`", before);
	escape_append(text, text_of(name), ESCAPE_TERMINAL);
	g_string_append_c(text, '`');
}

static void append_place(GString *text, const struct paths *paths, uint32_t node)
{
	const struct path *path = &paths->nodes[node];
	g_autofree char *above = path_text(paths, path->parent);

	append_quoted(text, "in ", path->site ? path->site->name->shown : above);
	if (path->parent)
		append_quoted(text, ", under ", above);
}

static void append_holder(GString *text, const struct paths *paths, const struct verdict *verdict)
{
	struct holder holder = verdict->holder;

	if (!holder.thread) {
		g_string_append(text, ", whose holder was not recorded");
		return;
	}

	g_autofree char *path = path_text(paths, holder.path);

	g_string_append_printf(text, ", while %s %s", holder.thread->is_task ? "task" : "thread",
			       holder.thread->label);
	if (holder.thread->name && *holder.thread->name) {
		g_string_append(text, " (");
		escape_append(text, text_of(holder.thread->name), ESCAPE_TERMINAL);
		g_string_append_c(text, ')');
	}
	g_string_append(text, verdict->has_more_holders ? " or another held it" : " held it");
	if (holder.path)
		append_quoted(text, " in ", path);
}

char *verdict_sentence(const struct explanation *explanation, const struct verdict *verdict)
{
	const struct instance *longest = verdict_longest(verdict);
	const struct run *run = longest->thread->trace->run;
	g_autofree char *values = instance_values(longest);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s of %s",
			human_duration(verdict_mean(verdict, verdict->time), run->logical).text,
			human_duration(verdict_mean(verdict, verdict->total), run->logical).text);
	if (verdict->calls->len > 1)
		g_string_append_printf(text, ", on average over %s",
				       human_amount(verdict->calls->len, "call").text);
	g_string_append_printf(text, ": %s", activities[verdict->activity].words);
	if (verdict->lock) {
		append_quoted(text, "", verdict->lock->text);
		g_string_append_c(text, ' ');
	}
	append_place(text, explanation->paths, verdict->path);
	if (verdict->lock)
		append_holder(text, explanation->paths, verdict);
	if (verdict->activity == ACTIVITY_UNKNOWN && run->sched)
		g_string_append(text, ", where the trace does not say what the thread did");
	if (path_estimates(&explanation->paths->nodes[verdict->path]) & FRAME_ESTIMATED)
		g_string_append(text, ", by estimated times");
	// After the words about the holder, "call" alone would seem to be the holder's.
	g_string_append_printf(text, " (%s%s%s%s%s).", verdict->calls->len > 1 ? "longest " : "",
			       verdict->lock             ? "waiting call "
			       : verdict->calls->len > 1 ? ""
							 : "call ",
			       span_id_text(longest->thread, longest->frame.id).text,
			       *values ? ", " : "", values);
	return g_string_free(text, false);
}

const char *activity_key(enum activity activity)
{
	return activities[activity].key;
}

char *cause_remarks(const struct explanation *explanation, const struct cause *cause)
{
	GString *text = g_string_new(NULL);

	if (cause->slow.blocked) {
		g_string_append_printf(
			text, "  (%s of it waiting for lock %s",
			human_share(cause->slow.blocked, cause->slow.times.total).text,
			cause->lock->text);
		if (cause->held != cause->lock)
			g_string_append_printf(text, ", whose holder is held up by lock %s",
					       cause->held->text);
		g_string_append(text, ", held there)");
	}
	if (cause->slow.times.suspended)
		g_string_append_printf(
			text, "  (%s of it suspended)",
			human_share(cause->slow.times.suspended, cause->slow.times.total).text);
	if (cause_is_estimated(explanation, cause))
		g_string_append(text, "  (estimated)");
	return g_string_free(text, false);
}
