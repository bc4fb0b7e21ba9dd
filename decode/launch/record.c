// rectrace record: runs a program with recording on, and leaves its trace whole.
#include <errno.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/base/now.h"
#include "common/output/path.h"
#include "instrument/agent.h"
#include "instrument/choice.h"
#include "instrument/obstacle.h"
#include "instrument/server.h"
#include "launch/child.h"
#include "launch/conclude.h"
#include "render/message.h"

// What the flag of one setting was given.
struct choice {
	char *help;
	char *flag;
	const char *value;
	bool on; // for a setting that takes no argument
};

static struct choice *choices; // by row of setting_table
static struct settings settings;

static void record_add_flags(GArray *flags)
{
	if (!choices)
		choices = g_new0(struct choice, setting_count);
	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *setting = &setting_table[i];
		struct choice *choice = &choices[i];

		if (!choice->flag) {
			choice->flag =
				g_strdelimit(g_strconcat("--", setting->name, NULL), "_", '-');
			choice->help = g_strdup(setting->help);
			*choice->help = g_ascii_toupper(*choice->help);
		}
		struct flag flag = {
			.name = choice->flag + strlen("--"),
			.argument = setting->argument,
			.type = setting->argument ? FLAG_TEXT : FLAG_SWITCH,
			.target = setting->argument ? (void *)&choice->value : &choice->on,
			.help = choice->help,
			.letter = strcmp(setting->name, "output") ? 0 : 'o',
		};

		g_array_append_val(flags, flag);
	}
}

static void set_default(const char *variable, const char *value)
{
	const char *current = g_getenv(variable);

	if (!current || !*current)
		g_setenv(variable, value, true);
}

// Checks each setting, from its flag or else the environment, and leaves it in the environment.
static void export_settings(void)
{
	set_default("REC_OUTPUT", DEFAULT_TRACE);
	set_default("REC_FULL", "wait");
	settings_init(&settings);
	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *setting = &setting_table[i];
		const char *flagged = choices[i].on ? "on" : choices[i].value;
		const char *value = flagged ? flagged : g_getenv(setting->variable);
		char problem[PROBLEM_MAX];

		if (choices[i].value && !*flagged && !strcmp(setting->name, "output"))
			fail("%s needs a path", choices[i].flag);
		if (value && *value &&
		    !settings_apply(&settings, setting,
				    flagged ? choices[i].flag : setting->variable, value, problem))
			fail("%s", problem);
		if (flagged)
			g_setenv(setting->variable, flagged, true);
	}
}

// What the program's process tells this one before exec.
struct launch {
	struct output_path target;
	bool removed_trace;
};

// Runs in the program's process, so that %p is its pid.
static void claim_output(void *context)
{
	struct launch *launch = context;
	struct output_path *target = &launch->target;
	char message[PROBLEM_MAX] = "", text[OUTPUT_PATH_TEXT_MAX];
	int error = output_path_init(target, settings.output, getpid());

	if (error)
		fail("cannot write %s: %s", settings.output, g_strerror(-error));
	g_autofree char *folder = g_path_get_dirname(target->path);

	if (access(folder, W_OK | X_OK))
		fail("cannot write %s: %s; name another path with -o", target->path,
		     g_strerror(errno));
	bool was_taken = g_file_test(target->path, G_FILE_TEST_IS_REGULAR);

	if (output_path_clear(target, message))
		fail("%s", message);
	if (*message)
		say("%s", message);
	launch->removed_trace = was_taken && !*message;
	output_path_format(target, text);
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

// @path as the user would type it here.
static const char *short_path(const char *path)
{
	g_autofree char *here = getcwd(NULL, 0);
	size_t size = here ? strlen(here) : 0;

	if (size && !strncmp(path, here, size) && path[size] == '/' && path[size + 1] != '-')
		path += size + 1;
	return g_str_has_prefix(path, "./") && path[2] != '-' ? path + 2 : path;
}

static struct server *start_instrumenting(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);
	const char *obstacle = obstacle_of_system();

	choice_parse(NULL);
	choice_allow_hops();
	if (!obstacle && !settings.patch)
		obstacle = "that writes to its code, which REC_PATCH=off forbids; leave one out";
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
	export_settings();

	struct server *server = choice_is_made() ? start_instrumenting(argv[0]) : NULL;
	struct launch *launch = shared_alloc(sizeof(*launch));
	struct child child = child_run(argv, claim_output, launch);
	struct known_ending known = ending_of(&child);
	const char *path = short_path(launch->target.path);

	if (server) {
		server_stop(server);
		choice_warn_of_unused();
	}
	if (child.started)
		conclude_recording(argv[0], path, &known, &settings);
	if (launch->removed_trace && access(path, F_OK))
		say("the earlier %s was removed, so that it cannot pass for this run's", path);
	shared_free(launch, sizeof(*launch));
	settings_deinit(&settings);
	return (enum status)child_imitate(&child);
}

COMMAND(record, .operands = "[--] PROGRAM [ARGUMENT...]", .summary = "Run a program and record it",
	.details = "Each flag but the first two sets the REC_ variable of the same name, and "
		   "overrides it. Unlike a "
		   "program started by hand, one started here waits when its ring is full, and so "
		   "loses nothing. The exit status is the program's.",
	.flags = FLAG_TABLES(choice_flags), .add_flags = record_add_flags, .runs_program = true,
	.examples =
		EXAMPLES({ "record -- ./program input.txt", "Record a run in ./trace.rtrace." },
			 { "record --instrument all --libcalls -- sqlite3 my.db .dump",
			   "Record a program that was not built for it, with its libraries." },
			 { "record -o parse.rtrace --filter 'parse/**' -- ./program",
			   "Record only parse and what it calls." },
			 { "record --clock logical -- ./program",
			   "Record the order of calls alone: faster, and the same on every run." }),
	.run = record_run);
