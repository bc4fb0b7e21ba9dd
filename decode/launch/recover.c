// rectrace recover: appends the rings of dead processes to their traces.
#include "base/units.h"
#include "cli/reading.h"
#include "common/recover/append.h"
#include "launch/finish.h"
#include "read/open.h"
#include "render/message.h"

static void report_recovery(const struct trace *trace, int recovery)
{
	switch (recovery) {
	case RECOVERY_NOT_NEEDED:
		say("%s is whole already", trace->path);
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
		warn_user("%s stops short, and its rings are not to be had here; they were '%s' on "
			  "host '%s'. What the file holds can be read",
			  trace->path, trace->info.rings.size ? trace->info.rings.data : "",
			  trace->info.host.size ? trace->info.host.data : "");
	}
}

static enum status recover_run(char **paths)
{
	GError *error = NULL;
	struct run *run =
		run_open(paths_or_default(paths), &(struct run_options){ .lines = true }, &error);

	if (!run)
		fail("%s", error->message);
	bool written = finish_run(run, NULL, report_recovery);

	run_close(run);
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
