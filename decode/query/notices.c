#include "query/notices.h"

#include "common/base/file.h"
#include "common/config/settings.h"
#include "query/extent.h"
#include "query/omissions.h"

// This many unwound frames, together with this many stray exits, suggest a switch of stacks.
#define STACK_SWITCH_SIGNS 2

#define NOTE_COLUMNS 90
#define NOT_ALL_TRAFFIC "the trace does not hold all traffic: "
// A whole dump may have millions of lines.
#define SEE_IN_DUMP(word) "see `rectrace dump | grep -m9 " word "`"

#define add_warning(notices, ...) add_notice(notices, true, g_strdup_printf(__VA_ARGS__))
#define add_remark(notices, ...) add_notice(notices, false, g_strdup_printf(__VA_ARGS__))

static void add_notice(GArray *notices, bool is_warning, char *text)
{
	g_array_append_vals(notices, &(struct notice){ text, is_warning }, 1);
}

static void add_extent(GArray *notices, char *text)
{
	g_array_append_vals(notices, &(struct notice){ text, .is_extent = true }, 1);
}

// Whether @part of the answer's time is worth a line, or may be.
static bool bears(const struct query *query, uint64_t part)
{
	const struct answer *answer = &query->answer;

	return !answer->is_known || (part && part >= answer->time / NEGLIGIBLE);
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
		add_remark(notices, "the trace has locks but no spans; `rectrace report` ranks "
				    "them, --instrument main adds holders");
		return;
	}
	EACH_POINTER (const struct trace, trace, run->traces) {
		const struct change *pause = trace_last_change(trace, CHANGE_PAUSE);

		if (*trace_filter(trace)) {
			add_warning(notices,
				    "the trace has no events: everything was filtered out by "
				    "REC_FILTER='%s'; widen the filter",
				    trace_filter(trace));
			return;
		}
		if (trace_level(trace) > 1) {
			add_warning(notices,
				    "the trace has no events: no span of the level %s or above "
				    "ran; lower REC_LEVEL",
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
			add_warning(notices, "the trace has no events: no thread was in a traced "
					     "function; try `--instrument all`");
			return;
		}
		if (trace->info.attached) {
			add_warning(notices, "the trace has no events: no traced function began or "
					     "ended; see `rectrace stacks`");
			return;
		}
	}
	if (run->is_whole && g_tree_nnodes(run->plans))
		add_warning(notices, "the trace has no events: nothing ran that was instrumented; "
				     "`rectrace info` shows what was");
	else if (run->is_whole)
		add_warning(notices, "the trace has no events: nothing instrumented; %s",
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
			   "%s muted for part of the run: counts are lower bounds; REC_MUTE=off "
			   "records every call",
			   human_amount(muted, "function").text);
	if (estimated && bears(query, query->answer.estimated))
		add_remark(notices, "times are estimated for %s; REC_TIMING=all times every call",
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
		add_remark(notices, "REC_TIMING=adaptive had no effect%s: %s",
			   estimates ? " in some modules" : "", obstacle);
}

static void warn_of_stack_switches(GArray *notices, const char *signs)
{
	add_warning(notices,
		    "%s, so the tree may be wrong; that suggests fibers without rec_task_begin()",
		    signs);
}

static void explain_nesting(GArray *notices, const struct oddities *met, uint64_t abandoned)
{
	if (met->unwound >= STACK_SWITCH_SIGNS && met->strays >= STACK_SWITCH_SIGNS) {
		g_autofree char *signs = g_strdup_printf("%s unwound, %s matched no open span",
							 human_amount(met->unwound, "span").text,
							 human_amount(met->strays, "exit").text);

		warn_of_stack_switches(notices, signs);
		return;
	}
	if (abandoned && met->unwound)
		warn_of_stack_switches(notices, "a function returned over open calls");
	else if (met->unwound)
		add_remark(notices,
			   "%s ended without an exit, as by a throw; " SEE_IN_DUMP("unwound"),
			   human_amount(met->unwound, "span").text);
	if (met->strays)
		add_warning(notices,
			    "ignored %s that matched no open span; " SEE_IN_DUMP("rec.stray"),
			    human_amount(met->strays, "exit").text);
}

static void explain_anomalies(GArray *notices, const struct anomalies *met)
{
	explain_nesting(notices, &met->local, met->abandoned);
	if (met->local.misuses)
		add_warning(
			notices,
			"ignored %s that misused the API; " SEE_IN_DUMP("-E 'rec.misuse|span=0'"),
			human_amount(met->local.misuses, "call").text);
	if (met->clock_jumps)
		add_warning(notices,
			    "the clock jumped %s, so some times are unreliable; record with "
			    "REC_CLOCK=monotonic",
			    human_amount(met->clock_jumps, "time").text);
	if (met->inherited_values)
		add_warning(notices,
			    "left out %s that forked children gave to inherited spans; they are "
			    "span.attr in a dump",
			    human_amount(met->inherited_values, "value").text);
}

// How long the selected threads lived within the window, in all.
static uint64_t thread_time(const struct query *query)
{
	const struct selection *selection = &query->selection;
	uint64_t time = 0;

	EACH_POINTER (const struct thread, thread, query->run->threads) {
		uint64_t to = min_u64(thread->last, selection->to ?: UINT64_MAX);

		if (query_has_thread(query, thread))
			time += to - min_u64(to, max_u64(thread->first, selection->from));
	}
	return time;
}

static void explain_waits(GArray *notices, const struct query *query)
{
	const struct oddities *met = &query->walker.anomalies.local;
	struct answer answer = query->answer;

	if (!answer.is_known)
		answer = (struct answer){ .time = thread_time(query),
					  .waits = met->waits,
					  .wait_ns = met->wait_ns };
	if (answer.waits && answer.time && !query->run->logical &&
	    answer.wait_ns >= answer.time / NEGLIGIBLE)
		add_remark(
			notices,
			"the recorder held threads up %s, for %s in all; " SEE_IN_DUMP("rec.wait"),
			human_amount(answer.waits, "time").text,
			human_time(answer.wait_ns, false).text);
}

static void warn_of_nameless(GArray *notices, const struct module *module)
{
	if (module->build_id[0])
		add_warning(notices,
			    "%s has no symbols, so its functions go by their offsets; give "
			    "--debug-dir (build id %s)",
			    module->path, module->build_id);
	else
		add_warning(
			notices,
			"%s has no symbols and no build id, so its functions go by their offsets",
			module->path);
}

// A program that was not rebuilt may load dozens of stripped modules, which share one warning.
static void explain_offsets(GArray *notices, const struct query *query)
{
	GHashTable *shares = query->answer.nameless_in;
	const struct module *chief = NULL;
	uint64_t most = 0, planned = 0;

	EACH_POINTER (const struct module, module, query->run->nameless) {
		const uint64_t *share =
			shares ? g_hash_table_lookup(shares, module->path) : &(uint64_t){ 1 };

		if (!share)
			continue;
		if (!module->is_planned) {
			warn_of_nameless(notices, module);
			continue;
		}
		planned++;
		if (*share > most) {
			most = *share;
			chief = module;
		}
	}
	if (chief)
		add_warning(
			notices, "functions go by offsets in %s%s; give --debug-dir%s",
			file_name(chief->path),
			planned > 1
				? human_printf(" and %s more", human_count(planned - 1).text).text
				: "",
			query->run->options.offline ? "" : " or DEBUGINFOD_URLS");
}

// Reasons share a line as long as that stays short.
static void explain_extent(GArray *notices, const struct run *run)
{
	g_autoptr(GPtrArray) parts = run_parts(run);

	for (unsigned i = 0; i < parts->len;) {
		GString *line = g_string_new(NOT_ALL_TRAFFIC);

		g_string_append(line, parts->pdata[i++]);
		while (i < parts->len && line->len + 2 + strlen(parts->pdata[i]) <= NOTE_COLUMNS)
			g_string_append_printf(line, "; %s", (char *)parts->pdata[i++]);
		add_extent(notices, g_string_free(line, false));
	}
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

	g_array_set_clear_func(notices, notice_deinit);
	EACH_POINTER (const char, warning, run->warnings)
		add_warning(notices, "%s", warning);
	if (bears(query, query->answer.nameless))
		explain_offsets(notices, query);
	EACH_POINTER (const char, warning, query->walker.warnings)
		add_warning(notices, "%s", warning);
	EACH_ELEMENT (const struct omitted, omitted, omissions)
		if (omitted->is_expected)
			add_extent(notices, omitted_message(omitted, "the trace"));
		else if (omitted->remedy)
			add_notice(notices, true, omitted_message(omitted, "the trace"));
	if (!run->events && !run->lost)
		explain_no_events(notices, run);
	explain_extent(notices, run);
	explain_names(notices, query);
	if (query->is_about_run)
		explain_timing(notices, run);
	explain_anomalies(notices, &query->walker.anomalies);
	explain_waits(notices, query);
	return notices;
}
