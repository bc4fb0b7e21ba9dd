// rectrace attach: records a process that is running already, and leaves it as it was.
#include "attach/session.h"
#include "cli/command.h"
#include "instrument/choice.h"
#include "launch/conclude.h"
#include "launch/setting_flags.h"
#include "render/message.h"

static struct session session;
static const char *duration;

static const struct flag attach_flags[] = {
	{ "for", "DURATION", FLAG_TEXT, &duration, "Stop after this long, and not at Ctrl-C only" },
	{ "ignore-seccomp", NULL, FLAG_SWITCH, &session.ignores_seccomp,
	  "Attach although a seccomp filter may kill the process for it" },
	{ 0 },
};

static enum status attach_run(char **operands)
{
	struct settings settings;
	guint64 pid;

	if (!operands[0] || operands[1])
		fail("attach needs one process id, as in `rectrace attach 1234 --for 10s`");
	if (!g_ascii_string_to_unsigned(operands[0], 10, 1, INT_MAX, &pid, NULL))
		fail("'%s' is no process id; `pidof` finds one by the program's name", operands[0]);
	if (duration && (!parse_duration(duration, &session.duration_ns) || !session.duration_ns))
		fail("--for is \"%s\", but must be a duration such as 500ms, 10s or 2min",
		     duration);
	setting_flags_export(&settings, "drop");
	if (settings.triggers.count && settings.clock == CLOCK_CHOICE_LOGICAL)
		fail("--trigger needs times, which --clock logical does not give");
	session.pid = (int)pid;
	session.settings = &settings;
	session_run(&session);
	conclude_recording(operands[0], &session.target, &session.known, &settings);
	settings_deinit(&settings);
	return STATUS_DONE;
}

COMMAND(attach, .operands = "PID", .summary = "Record a process that is running already",
	.details =
		"Records until Ctrl-C, the end of --for or the end of the process, and then leaves "
		"the process as it was. A program that has no librec is traced as by --instrument "
		"main. The flags after --locks are those of `rectrace record`, but a full ring "
		"drops events rather than make the process wait.",
	.flags = FLAG_TABLES(attach_flags, choice_flags), .add_flags = setting_flags_add,
	.examples = EXAMPLES({ "attach 1234 --for 10s", "Record ten seconds in ./trace.rtrace." },
			     { "attach 1234 --instrument all --libcalls --timing adaptive",
			       "Record its libraries too, at the least cost, until Ctrl-C." }),
	.run = attach_run);
