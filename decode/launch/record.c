// rectrace record: runs a program with recording on, and leaves its trace whole.
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/base/now.h"
#include "instrument/agent.h"
#include "instrument/choice.h"
#include "instrument/obstacle.h"
#include "instrument/server.h"
#include "launch/child.h"
#include "launch/claim.h"
#include "launch/conclude.h"
#include "launch/setting_flags.h"
#include "render/message.h"

static struct settings settings;

// What the program's process tells this one before exec.
struct launch {
	struct output_path target;
	bool removed_trace;
};

// Runs in the program's process, so that %p is its pid.
static void claim_output(void *context)
{
	struct launch *launch = context;
	char text[OUTPUT_PATH_TEXT_MAX];

	claim_init(&launch->target, &settings, getpid());
	launch->removed_trace = claim_make_way(&launch->target, &settings);
	output_path_format(&launch->target, text);
	g_setenv(RUN_VARIABLE, text, true);
}

static struct known_ending ending_of(const struct child *child)
{
	struct known_ending known = { .pid = (uint64_t)child->pid };
	bool signaled = WIFSIGNALED(child->status);

	known.ending.kind = signaled ? ENDING_SIGNALED : ENDING_EXITED;
	known.ending.status =
		(uint64_t)(signaled ? WTERMSIG(child->status) : WEXITSTATUS(child->status) + 1);
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	known.ending.end_ns = timespec_ns(now);
	return known;
}

static struct server *start_instrumenting(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);
	const char *obstacle = obstacle_of_system();

	choice_parse(NULL);
	choice_allow_hops();
	if (!obstacle && !settings.patch)
		obstacle = obstacle_of_patch_off();
	if (!obstacle && path)
		obstacle = obstacle_of_program(path);
	if (obstacle)
		fail("cannot instrument '%s': %s", program, obstacle);

	struct server *server = server_start();

	agent_preload(server_name(server));
	return server;
}

static enum status record_run(char **argv)
{
	if (!*argv)
		fail("record needs a program to run, as in `rectrace record -- ./program`");
	setting_flags_export(&settings, "wait");
	if (settings.sched && settings.clock == CLOCK_CHOICE_LOGICAL)
		warn_user(
			"--sched does nothing with the logical clock, which has no times to split");

	struct server *server = choice_is_made() ? start_instrumenting(argv[0]) : NULL;
	struct launch *launch = shared_alloc(sizeof(*launch));
	struct child child = child_run(argv, claim_output, launch);
	struct known_ending known = ending_of(&child);
	g_autoptr(GArray) children = NULL;
	const char *path = claim_short_path(&launch->target);

	if (server) {
		children = server_stop(server);
		for (unsigned i = children->len; !settings.children && i--;)
			if (g_array_index(children, struct child_entry, i).pid != known.pid)
				g_array_remove_index(children, i);
		known.children = children;
		if (child.started)
			choice_warn_of_unused();
		known.choice = choice_text();
	}
	if (child.started)
		conclude_recording(argv[0], &launch->target, &known, &settings);
	if (launch->removed_trace && access(path, F_OK))
		say("the earlier %s was removed, so that it cannot pass for this run's", path);
	shared_free(launch, sizeof(*launch));
	settings_deinit(&settings);
	return (enum status)child_imitate(&child);
}

COMMAND(record, .operands = "[--] PROGRAM [ARGUMENT...]", .summary = "Run a program and record it",
	.details = "A setting's flag sets the REC_ variable of the same name, and "
		   "overrides it. Unlike a "
		   "program started by hand, one started here waits when its ring is full, and so "
		   "loses nothing. The exit status is the program's.",
	.flags = FLAG_TABLES(choice_flags), .add_flags = setting_flags_add, .runs_program = true,
	.examples =
		EXAMPLES({ "record -- ./program input.txt", "Record a run in ./trace.rtrace." },
			 { "record --instrument all --libcalls -- sqlite3 my.db .dump",
			   "Record a program that was not built for it, with its libraries." },
			 { "record -o parse.rtrace --filter 'parse/**' -- ./program",
			   "Record only parse and what it calls." },
			 { "record --clock logical -- ./program",
			   "Record the order of calls alone: faster, and the same on every run." }),
	.run = record_run);
