// rectrace recover: appends the rings of dead processes to their traces.
#include "base/units.h"
#include "cli/reading.h"
#include "common/recover/append.h"
#include "launch/finish.h"
#include "query/omissions.h"
#include "read/open.h"
#include "render/message.h"

static void report_recovery(const struct trace *trace, int recovery)
{
	switch (recovery) {
	case RECOVERY_NOT_NEEDED:
		say("%s %s", trace->path,
		    trace_is_whole(trace) ? "is whole already" : "has nothing left to recover");
		break;
	case RECOVERY_DONE:
		say("recovered %s: it holds %s, and can be copied", trace->path,
		    human_amount(trace->events, "event").text);
		break;
	case RECOVERY_RUNNING:
		warn_user("%s is left as it is: process %" G_GUINT64_FORMAT
			  " is still recording it",
			  trace->path, trace->info.pid);
		break;
	default:
		if (trace->info.rings.size)
			warn_user("%s stops short, and its rings are not to be had here; they were "
				  "'%s' on host '%s'",
				  trace->path, trace->info.rings.data, trace->info.host.data);
		else
			warn_user("%s stops short, and its rings were in private memory",
				  trace->path);
	}
}

// What recovery could not bring back, and what becomes of a crash's trace.
static void tell_what_remains(const char *const *paths)
{
	struct run *run = run_open(paths, NULL, NULL);

	if (!run)
		return;
	struct query *query = query_create(run);
	g_autoptr(GArray) omissions = query_omissions(query);

	EACH_ELEMENT (const struct omitted, omitted, omissions) {
		g_autofree char *message = omitted_message(omitted, "the trace");

		if (omitted->remedy && !omitted->is_expected)
			warn_user("%s", message);
	}
	EACH_POINTER (const struct trace, trace, run->traces)
		if (trace->root == trace && trace->state == TRACE_CLOSED &&
		    !ending_is_orderly(&trace->ending))
			say("the program of %s did not end in order, so a new recording will "
			    "rename the trace",
			    trace->path);
	query_destroy(query);
	run_close(run);
}

static enum status recover_run(char **operands)
{
	const char *const *paths = paths_or_default(operands);
	GError *error = NULL;

	if (g_strv_contains(paths, "-"))
		fail("recover adds to a file, so it cannot read standard input");
	struct run *run = finish_open(paths, &error);

	if (!run)
		fail("%s", error->message);
	bool written = finish_run(run, NULL, report_recovery);

	run_close(run);
	if (written)
		tell_what_remains(paths);
	return written ? STATUS_DONE : STATUS_ERROR;
}

COMMAND(recover, .operands = "[TRACE...]",
	.summary = "Fold a dead process's last events into its trace",
	.details =
		"A process that dies leaves its last events in shared memory. Every command reads "
		"them from there, but they do not travel with the file or survive a reboot until "
		"this has run. It is safe to interrupt and to repeat; `rectrace record` does it by "
		"itself.",
	.examples = EXAMPLES({ "recover server.rtrace",
			       "Make the trace of a killed server whole, before copying it." }),
	.run = recover_run);
