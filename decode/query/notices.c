#include "query/notices.h"

#include "base/units.h"
#include "common/config/settings.h"
#include "query/extent.h"
#include "render/message.h"

// Both unwound frames and stray exits in such numbers are no slip in one place.
#define STACK_SWITCH_SIGNS 2

static void explain_no_events(const struct run *run)
{
	bool whole = true;

	EACH_POINTER (const struct trace, trace, run->traces) {
		const struct change *filter = trace_last_change(trace, CHANGE_FILTER);
		const struct change *level = trace_last_change(trace, CHANGE_LEVEL);
		const struct change *pause = trace_last_change(trace, CHANGE_PAUSE);

		if (filter && filter->text && *filter->text) {
			warn_user("the trace has no events: everything was filtered out by "
				  "REC_FILTER='%s'; widen the filter (if its first rule is "
				  "positive, all else is off)",
				  filter->text);
			return;
		}
		if (level && level->value > 1) {
			warn_user("the trace has no events: no span of the level %s or above ran; "
				  "lower REC_LEVEL, or see any logs with `rectrace dump`",
				  level_name(level->value));
			return;
		}
		if (pause && pause->value) {
			warn_user(
				"the trace has no events: recording was paused; `rectrace ctl PID "
				"resume` starts it");
			return;
		}
		whole &= trace->state != TRACE_CUT && trace->state != TRACE_RUNNING;
	}
	if (whole)
		warn_user("the trace has no events: nothing instrumented ran in the program; %s",
			  HOW_TO_ADD_PROBES);
	else
		warn_user("the trace has no events as far as it goes");
}

static void explain_loss(const struct run *run)
{
	bool drops = false;

	EACH_POINTER (const struct trace, trace, run->traces)
		drops |= trace->lost && !trace->info.waits && !trace->ending.error;
	warn_user("lost %s of %s (%s), so the trace has gaps and counts are too low; %s",
		  human_count(run->lost).text, human_amount(run->events + run->lost, "event").text,
		  human_share(run->lost, run->events + run->lost).text,
		  drops ? "record with REC_FULL=wait to lose nothing, or with a larger REC_RING"
			: "even REC_FULL=wait drops what cannot be written or waited for");
}

static void explain_muting(const struct run *run)
{
	uint64_t muted = 0;

	EACH_POINTER (const struct name, name, run->names)
		muted += name->muted;
	if (muted)
		say("%s muted for part of the run: counts are lower bounds, and the time falls to "
		    "the callers; REC_MUTE=off records every call",
		    human_amount(muted, "function").text);
}

static void explain_nesting(const struct anomalies *met)
{
	if (met->unwound >= STACK_SWITCH_SIGNS && met->strays >= STACK_SWITCH_SIGNS) {
		warn_user("%s ended without an exit and %s matched no open span, so the tree may "
			  "be wrong there. That suggests fibers or other stack switching without "
			  "rec_task_begin(), rec_task_suspend() and rec_task_resume(), or a "
			  "longjmp in a program not built with `rectrace cc`; `rectrace dump` "
			  "marks them unwound and rec.stray",
			  human_amount(met->unwound, "span").text,
			  human_amount(met->strays, "exit").text);
		return;
	}
	if (met->unwound)
		say("%s ended without an exit (a longjmp, an exception, or a missing span_exit); "
		    "`rectrace dump` marks them unwound",
		    human_amount(met->unwound, "span").text);
	if (met->strays)
		warn_user("ignored %s that matched no open span (an exit twice, out of order, or "
			  "with no enter); `rectrace dump` shows each as rec.stray",
			  human_amount(met->strays, "exit").text);
}

static void explain_anomalies(const struct anomalies *met)
{
	explain_nesting(met);
	if (met->misuses)
		warn_user("ignored %s that misused the API; `rectrace dump` shows them as "
			  "rec.misuse, or with span=0 if the span of a value had ended",
			  human_amount(met->misuses, "call").text);
	if (met->damaged)
		warn_user("damaged chunks held %s, so counts are too low; read another copy of the "
			  "file if there is one",
			  human_amount(met->damaged, "event").text);
	if (met->marks_lost)
		warn_user("lost %s besides enters and exits; record with REC_FULL=wait",
			  human_amount(met->marks_lost, "mark").text);
	if (met->clock_jumps)
		warn_user("the clock jumped %s, so the spans open then have unreliable times; "
			  "record with REC_CLOCK=monotonic",
			  human_amount(met->clock_jumps, "time").text);
	if (met->overflowed)
		warn_user("the recorder's table of names overflowed, so one name stands for %s; "
			  "make fewer names at run time",
			  human_amount(met->overflowed, "call").text);
	if (met->waits)
		say("the recorder held threads up %s, for %s in all, which is part of the times "
		    "shown; `rectrace dump` shows each as rec.wait. A thread waits while its ring "
		    "is set up or grows and, with REC_FULL=wait, while it is full; a busy machine "
		    "makes that longer",
		    human_amount(met->waits, "time").text, human_time(met->wait_ns, false).text);
}

void notices_print(const struct run *run, const struct walker *walker)
{
	g_autofree char *extent = run_extent(run);

	for (unsigned i = 0; i < run->warnings->len; i++)
		warn_user("%s", (const char *)run->warnings->pdata[i]);
	for (unsigned i = 0; walker->warnings && i < walker->warnings->len; i++)
		warn_user("%s", (const char *)walker->warnings->pdata[i]);
	if (run->lost)
		explain_loss(run);
	else if (!run->events)
		explain_no_events(run);
	if (extent)
		say("the trace does not hold all traffic: %s", extent);
	explain_muting(run);
	explain_anomalies(&walker->anomalies);
}
