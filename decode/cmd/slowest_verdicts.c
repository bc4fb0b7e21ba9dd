#include "cmd/slowest_verdicts.h"

#include "query/span_id.h"
#include "render/results.h"

#define VERDICTS_SHOWN 10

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

static const struct instance *longest_of(const struct verdict *verdict)
{
	return verdict->calls->pdata[0];
}

static uint64_t mean_of(const struct verdict *verdict, uint64_t sum)
{
	return group_mean(&(struct group){ verdict->calls->len }, sum);
}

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

	append_quoted(text, "in ", path->site ? path->site->name->text : above);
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

// It is safe for a terminal. The caller frees it.
static char *sentence_of(const struct explanation *explanation, const struct verdict *verdict)
{
	const struct instance *longest = longest_of(verdict);
	const struct run *run = longest->thread->trace->run;
	g_autofree char *values = instance_values(longest);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s of %s",
			human_duration(mean_of(verdict, verdict->time), run->logical).text,
			human_duration(mean_of(verdict, verdict->total), run->logical).text);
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
	g_string_append_printf(text, " (%s %s%s%s).", verdict->calls->len > 1 ? "longest" : "call",
			       span_id_text(longest->thread, longest->frame.id).text,
			       *values ? ", " : "", values);
	return g_string_free(text, false);
}

void verdicts_print(const struct explanation *explanation, struct out *out)
{
	const GArray *verdicts = explanation->verdicts;
	bool wants_sched = false;

	for (unsigned i = 0; i < MIN(verdicts->len, VERDICTS_SHOWN); i++) {
		const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
		const struct run *run = longest_of(verdict)->thread->trace->run;
		g_autofree char *sentence = sentence_of(explanation, verdict);

		out_styled(out, STYLE_BOLD, "%s", sentence);
		out_char(out, '\n');
		wants_sched |=
			verdict->activity == ACTIVITY_UNKNOWN && !run->sched && !run->logical;
	}
	put_rows_left_out(out, verdicts->len, VERDICTS_SHOWN);
	if (wants_sched)
		out_styled(out, STYLE_DIM,
			   "Record with --sched to tell computing from sleeping and from waiting "
			   "for a core.\n");
	if (verdicts->len)
		out_char(out, '\n');
}

static void write_group(const struct explanation *explanation, struct json *json,
			const struct verdict *verdict)
{
	const struct thread *holder = verdict->holder.thread;
	const GArray *values = longest_of(verdict)->values;
	g_autofree char *sentence = sentence_of(explanation, verdict);

	json_open(json, NULL, '{');
	json_string(json, "verdict", sentence);
	json_string(json, "cause", activities[verdict->activity].key);
	json_path(json, "path", explanation->paths, verdict->path);
	json_time(json, "time", mean_of(verdict, verdict->time), true);
	json_time(json, "total", mean_of(verdict, verdict->total), true);
	json_string(json, "lock", verdict->lock ? verdict->lock->text : NULL);
	json_string(json, "holder", holder ? holder->label : NULL);
	json_path(json, "holder_path", explanation->paths, verdict->holder.path);
	json_fields(json, "values", (void *)values->data, values->len);
	json_open(json, "ids", '[');
	EACH_POINTER (const struct instance, call, verdict->calls)
		json_string(json, NULL, span_id_text(call->thread, call->frame.id).text);
	json_close_list(json);
}

void verdicts_write(const struct explanation *explanation, struct json *json)
{
	const GArray *verdicts = explanation->verdicts;
	g_autofree char *first =
		verdicts->len ? sentence_of(explanation, (void *)verdicts->data) : NULL;

	json_string(json, "verdict", first);
	json_open(json, "groups", '[');
	EACH_ELEMENT (const struct verdict, verdict, verdicts)
		write_group(explanation, json, verdict);
	json_close(json, ']');
}
