// rectrace info: what a run holds, and how it was recorded.
#include <inttypes.h>

#include "cli/reading.h"
#include "cmd/info_plans.h"
#include "common/base/now.h"
#include "common/config/settings.h"
#include "query/omissions.h"
#include "render/firings.h"
#include "render/labels.h"
#include "render/results.h"
#include "render/rule_hints.h"
#include "render/table.h"

#define THREADS_SHOWN 32
#define CHANGES_SHOWN 32 // of settings

static bool as_json, with_skipped;

static const struct flag info_flags[] = {
	{ "skipped", NULL, FLAG_SWITCH, &with_skipped,
	  "List each function that --instrument skipped, with the reason" },
	{ "json", NULL, FLAG_SWITCH, &as_json,
	  "Print JSON, with every thread and skipped function" },
	{ 0 },
};

static const char *text_or_null(struct text text)
{
	return text.size ? text.data : NULL;
}

static char *start_date(const struct trace *trace)
{
	g_autoptr(GDateTime) date =
		g_date_time_new_from_unix_utc((int64_t)(trace->info.start_real_ns / NS_PER_SECOND));

	return g_date_time_format_iso8601(date);
}

// Walks the events, because only that finds the damaged chunks.
static uint64_t decoded_events(struct query *query)
{
	struct replay *replay = query_replay(query, REPLAY_BY_THREAD);

	while (replay_next(replay))
		continue;
	return query->run->events - min_u64(query->run->events, query->walker.anomalies.unreadable);
}

static void json_thread(struct json *json, const struct thread *thread)
{
	json_open(json, NULL, '{');
	json_string(json, "thread", thread->label);
	json_string(json, "name", thread->name);
	json_bool(json, "task", thread->is_task);
	json_uint(json, "tid", thread->tid);
	json_uint(json, "events", thread->events);
	json_uint(json, "lost", thread->lost);
	json_uint(json, "not_kept", thread->dropped);
	json_time(json, "first", thread->first, true);
	json_time(json, "last", thread->last, true);
	json_close(json, '}');
}

static void json_mutes(struct json *json, const struct trace *trace)
{
	json_open(json, "muted", '[');
	EACH_ELEMENT (const struct change, change, trace->changes) {
		if (change->kind != CHANGE_MUTE || !change->site)
			continue;
		json_open(json, NULL, '{');
		json_string(json, "name", change->site->name->text);
		json_time(json, "since", change->time, !json->logical);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_files(struct json *json, const struct trace *trace)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();

	EACH_POINTER (const struct trace_file, file, trace->files)
		g_ptr_array_add(paths, (char *)file->path);
	json_strings(json, "files", (void *)paths->pdata, paths->len);
}

static void json_trace(struct json *json, const struct trace *trace)
{
	const struct ending *ending = &trace->ending;
	g_auto(GStrv) arguments = trace_arguments(trace);
	g_autofree char *date = start_date(trace);

	json_open(json, NULL, '{');
	json_string(json, "path", trace->path);
	json_uint(json, "bytes", trace->size);
	json_strings(json, "command", arguments, g_strv_length(arguments));
	json_uint(json, "pid", trace->info.pid);
	json_uint(json, "parent_pid", trace->info.parent_pid);
	json_string(json, "host", text_or_null(trace->info.host));
	json_string(json, "started", date);
	json_string(json, "clock", clock_name(trace));
	json_string(json, "clock_reason", text_or_null(trace->info.clock_reason));
	json_string(json, "timing", trace->info.adaptive ? "adaptive" : "all");
	json_bool(json, "all_timed", !trace->run->logical && !trace_has_estimates(trace));
	json_string(json, "timing_obstacle", trace_timing_obstacle(trace));
	json_bool(json, "sched", trace->info.sched);
	json_string(json, "full", trace->info.waits ? "wait" : "drop");
	json_uint(json, "ring_bytes", trace->info.ring_size);
	json_string(json, "filter", *trace_filter(trace) ? trace_filter(trace) : NULL);
	json_string(json, "level", level_name(trace_level(trace)));
	json_optional(json, "keep_bytes", trace->info.keep, trace->info.keep);
	json_optional(json, "rotate_bytes", trace->info.rotate_size, trace->info.file);
	json_optional(json, "rotate_count", trace->info.rotate_count, trace->info.file);
	json_files(json, trace);
	json_uint(json, "events", trace->events);
	json_uint(json, "lost", trace->lost);
	json_bool(json, "finished", trace->finished);
	json_string(json, "ending", trace_ending_text(trace).text);
	json_optional(json, "exit_status", ending->status - 1,
		      ending->kind == ENDING_EXITED && ending->status);
	json_optional(json, "signal", ending->status, ending->kind == ENDING_SIGNALED);
	json_mutes(json, trace);
	json_firings(json, trace);
	json_open(json, "threads", '[');
	for (unsigned i = 0; i < trace->threads->len; i++)
		json_thread(json, trace->threads->pdata[i]);
	json_close_list(json);
}

static void json_omissions(struct json *json, const struct query *query)
{
	g_autoptr(GArray) omissions = query_omissions(query);

	json_open(json, "omissions", '[');
	EACH_ELEMENT (const struct omitted, omitted, omissions) {
		g_autofree char *message = omitted_message(omitted, "the trace");

		json_open(json, NULL, '{');
		json_string(json, "cause", omitted->cause);
		json_uint(json, "count", omitted->count);
		json_string(json, "message", message);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_run(struct out *out, struct query *query, uint64_t events)
{
	const struct run *run = query->run;
	struct json json = { out, run->logical };
	bool finished = true;

	EACH_POINTER (const struct trace, trace, run->traces)
		finished &= trace->finished;
	json_open(&json, NULL, '{');
	json_uint(&json, "events", events);
	json_uint(&json, "lost", run->lost);
	json_uint(&json, "damaged", query->walker.anomalies.damaged);
	json_uint(&json, "threads", run->threads->len - count_tasks(run->threads));
	json_uint(&json, "tasks", count_tasks(run->threads));
	json_bool(&json, "finished", finished);
	json_time(&json, "duration", run->end, true);
	json_extent(&json, query);
	json_omissions(&json, query);
	json_plans(&json, query);
	json_open(&json, "traces", '[');
	for (unsigned i = 0; i < run->traces->len; i++)
		json_trace(&json, run->traces->pdata[i]);
	json_close_list(&json);
}

static void put_threads(struct out *out, const struct trace *trace)
{
	unsigned shown = MIN(trace->threads->len, THREADS_SHOWN);
	bool logical = trace->run->logical;

	if (shown)
		out_styled(out, STYLE_DIM, "\n  %-10s %8s %15s %13s %10s %10s  %s\n", "THREAD",
			   "TID", "EVENTS", "LOST", "FIRST", "LAST", "NAME");
	for (unsigned i = 0; i < shown; i++) {
		const struct thread *thread = trace->threads->pdata[i];

		out_safe(out, "  %-10s %8" PRIu64 " %15s %13s %10s %10s  %s%s\n", thread->label,
			 thread->tid, human_count(thread->events).text,
			 human_count(thread->lost).text, human_time(thread->first, logical).text,
			 human_time(thread->last, logical).text, thread->name,
			 thread->is_task ? "  (task)" : "");
	}
	if (shown < trace->threads->len)
		out_printf(out, "  and %u more, which --json lists\n", trace->threads->len - shown);
}

static void put_change(struct out *out, const struct change *change)
{
	struct human when = human_time(change->time, false);

	if (change->kind == CHANGE_FILTER)
		put_fact(out, "filter", "%s from %s", *change->text ? change->text : "none",
			 when.text);
	else if (change->kind == CHANGE_LEVEL)
		put_fact(out, "level", "%s from %s", level_name(change->value), when.text);
	else if (change->kind == CHANGE_SAMPLE)
		put_fact(out, "sample", "1 in %" PRIu64 " %s spans from %s",
			 max_u64(change->value, 1), *change->text ? change->text : "outermost",
			 when.text);
	else if (change->kind == CHANGE_PAUSE)
		put_fact(out, change->value ? "paused" : "resumed", "at %s", when.text);
	else if (change->kind == CHANGE_TRIGGERS)
		put_fact(out, "trigger", "%s from %s", *change->text ? change->text : "none",
			 when.text);
	else if (change->kind == CHANGE_MUTING)
		put_fact(out, "mute", "%s%s from %s", change->value ? "under " : "off",
			 change->value ? human_time(change->value, false).text : "", when.text);
	else if (change->kind == CHANGE_TIMING)
		put_fact(out, "timing", "%s from %s", change->value ? "adaptive" : "all",
			 when.text);
}

static void put_adaptive_timing(struct out *out, const struct trace *trace)
{
	const char *obstacle = trace_timing_obstacle(trace);

	if (trace->is_all_timed)
		put_fact(out, "timing", "every call; it was adaptive before");
	else if (!trace_has_estimates(trace))
		put_fact(out, "timing", "every call, though adaptive was asked for%s%s",
			 obstacle ? ": " : "", obstacle ?: "");
	else if (obstacle)
		put_fact(out, "timing", "adaptive, but not in every module: %s", obstacle);
	else
		put_fact(out, "timing", "adaptive");
}

static void put_recording(struct out *out, const struct trace *trace)
{
	const struct process_info *info = &trace->info;
	struct probe_cost cost = trace_probe_cost(trace);
	uint64_t changes = 0;

	if (info->clock_reason.size)
		put_fact(out, "clock", "%s (%s)", clock_name(trace), info->clock_reason.data);
	else
		put_fact(out, "clock", "%s", clock_name(trace));
	put_fact(out, "rings", "%s a thread, REC_FULL=%s", human_size(info->ring_size).text,
		 info->waits ? "wait" : "drop");
	if (info->keep)
		put_fact(out, "keep", "the newest %s", human_size(info->keep).text);
	if (info->file)
		put_fact(out, "rotate", "at %s, keeping %s; %s read, up to number %" PRIu64,
			 human_size(info->rotate_size).text, human_count(info->rotate_count).text,
			 human_amount(trace->files->len, "file").text, info->file);
	if (info->adaptive)
		put_adaptive_timing(out, trace);
	if (info->sched)
		put_fact(out, "sched", "on%s",
			 trace->run->sched
				 ? ""
				 : ", but not in every trace that is read, so no time is split");
	if (cost.stamped_ps)
		put_fact(out, "probe", "%s", human_probe_cost(cost).text);
	EACH_ELEMENT (const struct change, change, trace->changes) {
		if (change->site && (change->kind == CHANGE_MUTE || change->kind == CHANGE_UNMUTE))
			put_fact(out, change->kind == CHANGE_MUTE ? "muted" : "unmuted", "%s at %s",
				 change->site->name->shown, human_time(change->time, false).text);
		else if (change->kind != CHANGE_PROBE_COST && change->kind != CHANGE_BARE_COST &&
			 change->kind != CHANGE_VALUE_COST && change->kind != CHANGE_ALWAYS_TIMED &&
			 changes++ < CHANGES_SHOWN)
			put_change(out, change);
	}
	if (changes > CHANGES_SHOWN)
		out_printf(out, "  and %s more changes\n",
			   human_count(changes - CHANGES_SHOWN).text);
}

static void put_trace(struct out *out, const struct trace *trace)
{
	g_autofree char *date = start_date(trace);
	uint64_t tasks = count_tasks(trace->threads);
	g_auto(GStrv) arguments = trace_arguments(trace);
	g_autoptr(GString) command = g_string_new(NULL);

	for (char **argument = arguments; *argument; argument++) {
		if (command->len)
			g_string_append_c(command, ' ');
		escape_append(command, text_of(*argument), ESCAPE_WORD);
	}
	out_safe_styled(out, STYLE_BOLD, "%s\n", trace->path);
	put_fact(out, "command", "%s", command->str);
	put_fact(out, "process", "%" PRIu64 ", child of %" PRIu64 ", on %s", trace->info.pid,
		 trace->info.parent_pid, trace->info.host.size ? trace->info.host.data : "?");
	put_fact(out, "started", "%s", date);
	put_fact(out, "duration", "%s",
		 human_duration(trace->end - trace->start, trace->run->logical).text);
	put_fact(out, "ending", "%s", trace_ending_text(trace).text);
	EACH_ELEMENT (const struct firing, firing, trace->firings) {
		g_autofree char *text = firing_text(trace, firing);

		put_fact(out, "fired", "%s", text);
	}
	put_fact(out, "finished", "%s", trace->finished ? "yes" : "no");
	put_fact(out, "events", "%s", human_count(trace->events).text);
	put_fact(out, "lost", "%s", human_count(trace->lost).text);
	put_fact(out, "threads", "%s", human_count(trace->threads->len - tasks).text);
	if (tasks)
		put_fact(out, "tasks", "%s", human_count(tasks).text);
	if (trace->events && trace->state == TRACE_CLOSED)
		put_fact(out, "size", "%s, %.2f bytes an event", human_size(trace->size).text,
			 (double)trace->size / (double)trace->events);
	else
		put_fact(out, "size", "%s", human_size(trace->size).text);
	put_recording(out, trace);
	put_threads(out, trace);
}

static void put_omissions(struct out *out, const struct query *query)
{
	g_autoptr(GArray) omissions = query_omissions(query);

	if (omissions->len)
		out_styled(out, STYLE_YELLOW, "\nNot all traffic. The trace\n");
	EACH_ELEMENT (const struct omitted, omitted, omissions)
		out_safe(out, "  %s\n", omitted->text);
}

static enum status info_run(char **paths)
{
	g_autoptr(query_t) query = query_open(paths);
	g_autoptr(out_t) out = out_open(NULL);
	const struct run *run = query->run;
	uint64_t events = decoded_events(query);

	query->is_about_run = true;
	if (as_json) {
		json_run(out, query, events);
		return STATUS_DONE;
	}
	for (unsigned i = 0; i < run->traces->len; i++) {
		if (i)
			out_char(out, '\n');
		put_trace(out, run->traces->pdata[i]);
	}
	if (run->traces->len > 1)
		out_printf(out, "\nIn all: %u traces, %s, %s, %s lost\n", run->traces->len,
			   human_threads(run->threads).text, human_amount(events, "event").text,
			   human_count(run->lost).text);
	put_plans(out, query, with_skipped);
	put_omissions(out, query);
	out_flush(out);
	hint_at_past_triggers(&(struct rule_hints){ query });
	return STATUS_DONE;
}

COMMAND(info, .operands = "[TRACE...]",
	.summary = "Show what a trace holds and how it was recorded",
	.flags = FLAG_TABLES(info_flags, debug_flags),
	.examples = EXAMPLES({ "info", "Describe ./trace.rtrace and list its threads." },
			     { "info --json run.rtrace | jq .lost",
			       "Check that nothing was lost." }),
	.run = info_run);
