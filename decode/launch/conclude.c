#include "launch/conclude.h"

#include <unistd.h>

#include "base/shell.h"
#include "base/units.h"
#include "common/base/file.h"
#include "common/recover/append.h"
#include "common/recover/retain.h"
#include "launch/child.h"
#include "launch/claim.h"
#include "launch/snapshots.h"
#include "launch/survivors.h"
#include "query/notices.h"
#include "query/skipped.h"
#include "read/open.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/results.h"
#include "render/rule_hints.h"
#include "replay/steps.h"

// Cheaper probes are worth a word once this many events have come less than this far apart.
#define BUSY_EVENTS 1000000
#define BUSY_NS_PER_EVENT 100
// The stacks of more threads are too long a list for a first look.
#define STACKS_MAX 16

// Chunk by chunk, so that idle time does not hide a busy phase.
static uint64_t count_busy_events(const struct thread *thread)
{
	struct unpacker unpacker = { 0 };
	struct chunk_head head;
	uint64_t busy = 0;

	for (size_t chunk = 0; chunk < thread->chunks->len && busy < BUSY_EVENTS; chunk++) {
		chunk_head_load(&head, &unpacker, thread, chunk);

		uint64_t events = head.events + head.lost;

		if (events && (head.end - head.start) / events < BUSY_NS_PER_EVENT)
			busy += events;
	}
	unpacker_deinit(&unpacker);
	return busy;
}

static bool probes_weigh_much(const struct run *run, const struct settings *settings)
{
	uint64_t busy = 0;

	if (!run_has(run, SITE_FUNCTION) || run->logical || settings->mute_ns)
		return false;
	for (unsigned i = 0; i < run->threads->len && busy < BUSY_EVENTS; i++)
		busy += count_busy_events(run->threads->pdata[i]);
	return busy >= BUSY_EVENTS;
}

static void suggest_cheaper_probes(const struct run *run, const struct settings *settings)
{
	bool can_adapt = true;

	EACH_POINTER (const struct trace, trace, run->traces)
		can_adapt &= !trace_timing_obstacle(trace);
	if ((can_adapt && settings->adaptive) || !probes_weigh_much(run, settings))
		return;
	say("most calls are so short that the probes slow them down; try %s",
	    can_adapt ? "REC_TIMING=adaptive (--timing adaptive)" : "REC_MUTE=auto (--mute auto)");
}

static void explain_setting(const GArray *skipped, const char *setting, const char *glob)
{
	g_autofree char *why = *glob ? skipped_explain(skipped, glob) : NULL;

	if (why)
		warn_user("%s '%s' %s", setting, glob, why);
}

static void tell_of_skipped(struct query *query, const struct settings *settings)
{
	g_autoptr(GPtrArray) rules = sentences_create();
	uint64_t skipped = 0, traced = 0;

	EACH_VALUE (const struct module_plan, plan, query->run->plans) {
		skipped += plan->skipped;
		traced += plan->functions;
	}
	if (!skipped)
		return;
	say("skipped %s of %s, which count as their callers; `rectrace info --skipped` says why",
	    human_count(skipped).text, human_amount(skipped + traced, "function").text);
	skipped_explain_filters(rules, query_skipped(query), query->run);
	EACH_POINTER (const char, rule, rules)
		warn_user("%s", rule);
	for (size_t i = 0; i < settings->triggers.count; i++)
		explain_setting(query_skipped(query), "the trigger",
				settings->triggers.items[i].name);
	explain_setting(query_skipped(query), "the sample of", settings->choices.sampled);
}

static void suggest_next(const char *path, const char *command)
{
	g_autofree char *quoted = shell_word(path);

	if (!strcmp(path, DEFAULT_TRACE))
		say("next: rectrace %s", command);
	else
		say("next: rectrace %s %s", command, quoted);
}

static const char *after_death(const struct run *run)
{
	unsigned alive = 0;

	EACH_POINTER (const struct thread, thread, run->threads)
		alive += !thread->ended;
	return alive <= STACKS_MAX ? "stacks" : "dump --last 20";
}

static void summarize(const struct run *run, const char *path, const struct known_ending *known,
		      const struct settings *settings)
{
	const struct trace *first = run->traces->pdata[0];
	uint64_t size = 0;
	unsigned files = 0;
	bool killed = known->ending.kind == ENDING_SIGNALED;

	EACH_POINTER (const struct trace, trace, run->traces) {
		size += trace->size;
		files += trace->files->len;
	}
	if (killed)
		say("the program was %s",
		    trace_ending_text(&(struct trace){ .ending = known->ending }).text);
	g_autofree char *others = files > 1 ? g_strdup_printf(" in %u files", files) : NULL;

	say("wrote %s: %s, %s lost, %s, %s%s", path, human_amount(run->events, "event").text,
	    human_count(run->lost).text, human_threads(run->threads).text, human_size(size).text,
	    others ? others : "");

	struct query *query = query_create(run);
	struct rule_hints hints = { query };

	messages_name_traces((const char *[]){ path, NULL });
	query->is_about_run = true;
	notices_print(query);
	tell_of_skipped(query, settings);
	hint_at_filter(&hints);
	for (size_t i = 0; i < settings->triggers.count; i++)
		hint_at_setting(&hints, "the trigger", settings->triggers.items[i].name);
	hint_at_setting(&hints, "the sample of", settings->choices.sampled);
	query_destroy(query);
	if (!first->info.attached)
		survivors_tell(run, settings->children);
	if (!settings->children && !run->events)
		warn_user("REC_CHILDREN=off let only process %" G_GUINT64_FORMAT " (%s) record; a "
			  "daemon, or a program that this one starts, needs it on",
			  first->info.pid, file_name(first->info.command.data));
	suggest_cheaper_probes(run, settings);

	g_autofree char *into_snapshot =
		snapshots_tell(path, first->info.run, settings->triggers.count);

	if (run->events && (killed || !into_snapshot))
		suggest_next(path, killed ? after_death(run) : "tree");
	if (into_snapshot)
		say("next: rectrace %s", into_snapshot);
}

static void explain_no_trace(const char *program, const struct known_ending *known)
{
	if (known->ending.kind == ENDING_EXITED && known->ending.status == EXIT_NOT_FOUND + 1)
		say_always("warning: no trace was written: '%s' ended with status %d; librec.so "
			   "may need -Wl,-rpath or LD_LIBRARY_PATH",
			   program, EXIT_NOT_FOUND);
	else
		say_always("warning: no trace was written: '%s' has no probes; %s", program,
			   HOW_TO_ADD_PROBES);
}

// The last children may have ended after every process that could have seen to this.
static void retain(const struct output_path *target, const struct settings *settings)
{
	AUTO_BUFFER struct buffer entries = { 0 };

	retention_enforce(retention_of(target, settings), &entries);
	if (entries.size)
		recover_trace(target->path, NULL, buffer_text(&entries));
}

void conclude_recording(const char *program, const struct output_path *target,
			const struct known_ending *known, const struct settings *settings)
{
	const char *path = claim_short_path(target);
	const char *const paths[] = { path, NULL };
	const struct run_options options = { 0 };
	g_autoptr(GError) error = NULL;
	struct run *run = finish_open(paths, &error);

	if (run) {
		finish_run(run, known, NULL);
		run_close(run);
		retain(target, settings);
		run = run_open(paths, &options, &error);
	}
	if (run) {
		summarize(run, path, known, settings);
		run_close(run);
	} else if (access(path, F_OK)) {
		explain_no_trace(program, known);
	} else {
		say_always("warning: %s", error->message);
	}
}
