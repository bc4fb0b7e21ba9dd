#include "query/notices.h"

#include "common/config/settings.h"
#include "query/extent.h"
#include "query/omissions.h"

// This many unwound frames, together with this many stray exits, suggest a switch of stacks.
#define STACK_SWITCH_SIGNS 2

#define add_warning(notices, ...) add_notice(notices, true, g_strdup_printf(__VA_ARGS__))
#define add_remark(notices, ...) add_notice(notices, false, g_strdup_printf(__VA_ARGS__))

static void add_notice(GArray *notices, bool is_warning, char *text)
{
	g_array_append_vals(notices, &(struct notice){ text, is_warning }, 1);
}

static bool has_pthread_locks(const struct run *run)
{
	EACH_POINTER (const struct trace, trace, run->traces)
		EACH_POINTER (const struct site, site, trace->sites)
			if (site && site->kind == SITE_LABEL && !site->file &&
			    !g_strcmp0(site->function, LOCK_SITE_ACQUIRE))
				return true;
	return false;
}

static void explain_no_events(GArray *notices, const struct run *run)
{
	if (has_pthread_locks(run) && run->threads->len) {
		add_remark(notices, "the trace has locks but no spans; `rectrace report` ranks the "
				    "locks, and --instrument main shows which functions held them");
		return;
	}
	EACH_POINTER (const struct trace, trace, run->traces) {
		const struct change *pause = trace_last_change(trace, CHANGE_PAUSE);

		if (*trace_filter(trace)) {
			add_warning(notices,
				    "the trace has no events: everything was filtered out by "
				    "REC_FILTER='%s'; widen the filter (if its first rule is "
				    "positive, all else is off)",
				    trace_filter(trace));
			return;
		}
		if (trace_level(trace) > 1) {
			add_warning(
				notices,
				"the trace has no events: no span of the level %s or above ran; "
				"lower REC_LEVEL, or see any logs with `rectrace dump`",
				level_name(trace_level(trace)));
			return;
		}
		if (pause && pause->value) {
			add_warning(
				notices,
				"the trace has no events: recording was paused; `rectrace ctl PID "
				"resume` starts it");
			return;
		}
		if (trace->info.attached && !run->threads->len) {
			add_warning(
				notices,
				"the trace has no events: no thread was in a traced function while "
				"rectrace was attached; `--instrument all` traces the libraries "
				"too");
			return;
		}
		if (trace->info.attached) {
			add_warning(
				notices,
				"the trace has no events: no traced function began or ended while "
				"rectrace was attached; `rectrace stacks` shows where threads "
				"were");
			return;
		}
	}
	if (run->is_whole && g_tree_nnodes(run->plans))
		add_warning(notices, "the trace has no events: nothing ran that was instrumented; "
				     "`rectrace info` shows what was");
	else if (run->is_whole)
		add_warning(notices,
			    "the trace has no events: nothing instrumented ran in the program; %s",
			    HOW_TO_ADD_PROBES);
	else
		add_warning(notices, "the trace has no events as far as it goes");
}

static void explain_names(GArray *notices, const struct query *query)
{
	const uint8_t *choices = query->selection.names;
	uint64_t muted = 0, estimated = 0;

	EACH_POINTER (const struct name, name, query->run->names) {
		if (choices && choices[name->index] & (NAME_HIDDEN | NAME_HIDDEN_BELOW))
			continue;
		muted += name->muted;
		estimated += name->estimated;
	}
	if (muted)
		add_remark(notices,
			   "%s muted for part of the run: counts are lower bounds, and the time "
			   "falls to the callers; REC_MUTE=off records every call",
			   human_amount(muted, "function").text);
	if (estimated)
		add_remark(notices,
			   "times are estimated for %s, and so is the self time of a caller; "
			   "counts and order are exact; REC_TIMING=all times every call",
			   human_amount(estimated, "hot, tiny function").text);
}

static void explain_timing(GArray *notices, const struct run *run)
{
	const char *obstacle = NULL;
	bool estimates = false;

	EACH_POINTER (const struct trace, trace, run->traces) {
		if (trace->info.adaptive && !obstacle)
			obstacle = trace_timing_obstacle(trace);
		estimates |= trace_has_estimates(trace);
	}
	if (obstacle)
		add_remark(notices,
			   "REC_TIMING=adaptive had no effect%s, so every call%s was timed: %s",
			   estimates ? " in some modules" : "", estimates ? " there" : "",
			   obstacle);
}

static void warn_of_stack_switches(GArray *notices, const char *signs)
{
	add_warning(
		notices,
		"%s, so the tree may be wrong there. That suggests fibers or other stack "
		"switching without rec_task_begin(), rec_task_suspend() and rec_task_resume(), or "
		"a longjmp that `rectrace cc` did not see; `rectrace dump` marks them unwound and "
		"rec.stray",
		signs);
}

static void explain_nesting(GArray *notices, const struct oddities *met, uint64_t abandoned)
{
	if (met->unwound >= STACK_SWITCH_SIGNS && met->strays >= STACK_SWITCH_SIGNS) {
		g_autofree char *signs =
			g_strdup_printf("%s ended without an exit and %s matched no open span",
					human_amount(met->unwound, "span").text,
					human_amount(met->strays, "exit").text);

		warn_of_stack_switches(notices, signs);
		return;
	}
	if (abandoned && met->unwound)
		warn_of_stack_switches(notices,
				       "a function returned while calls under it were open");
	else if (met->unwound)
		add_remark(notices,
			   "%s ended without an exit (a longjmp, an exception, or a missing "
			   "span_exit); "
			   "`rectrace dump` marks them unwound",
			   human_amount(met->unwound, "span").text);
	if (met->strays)
		add_warning(notices,
			    "ignored %s that matched no open span (an exit twice, out of order, or "
			    "with no enter); `rectrace dump` shows each as rec.stray",
			    human_amount(met->strays, "exit").text);
}

static void explain_anomalies(GArray *notices, const struct anomalies *met)
{
	explain_nesting(notices, &met->local, met->abandoned);
	if (met->local.misuses)
		add_warning(notices,
			    "ignored %s that misused the API; `rectrace dump` shows them as "
			    "rec.misuse, or with span=0 if the span of a value had ended",
			    human_amount(met->local.misuses, "call").text);
	if (met->clock_jumps)
		add_warning(notices,
			    "the clock jumped %s, so the spans open then have unreliable times; "
			    "record with REC_CLOCK=monotonic",
			    human_amount(met->clock_jumps, "time").text);
	if (met->inherited_values)
		add_warning(
			notices,
			"left out %s that forked children gave to inherited spans; `rectrace dump` "
			"shows them",
			human_amount(met->inherited_values, "value").text);
	if (met->local.waits)
		add_remark(notices,
			   "the recorder held threads up %s, for %s in all, which is part of the "
			   "times "
			   "shown; `rectrace dump` shows each as rec.wait. A thread waits while "
			   "its ring "
			   "is set up or grows and, with REC_FULL=wait, while it is full; a busy "
			   "machine "
			   "makes that longer",
			   human_amount(met->local.waits, "time").text,
			   human_time(met->local.wait_ns, false).text);
}

static void notice_deinit(void *notice)
{
	g_free(((struct notice *)notice)->text);
}

GArray *query_notices(const struct query *query)
{
	const struct run *run = query->run;
	GArray *notices = g_array_new(false, false, sizeof(struct notice));
	g_autoptr(GArray) omissions = query_omissions(query);
	g_autofree char *extent = run_extent(run);

	g_array_set_clear_func(notices, notice_deinit);
	EACH_POINTER (const char, warning, run->warnings)
		add_warning(notices, "%s", warning);
	EACH_POINTER (const char, warning, query->walker.warnings)
		add_warning(notices, "%s", warning);
	EACH_ELEMENT (const struct omitted, omitted, omissions)
		if (omitted->remedy)
			add_notice(notices, true, omitted_message(omitted, "the trace"));
	if (!run->events && !run->lost)
		explain_no_events(notices, run);
	if (extent)
		add_remark(notices, "the trace does not hold all traffic: %s", extent);
	explain_names(notices, query);
	explain_timing(notices, run);
	explain_anomalies(notices, &query->walker.anomalies);
	return notices;
}
