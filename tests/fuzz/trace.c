// The input is a trace, which a command of rectrace reads. The trace's id chooses the command and
// its pid the selection. With FUZZ_SHOW set, the command line is printed.
#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include "cli/command.h"
#include "read/walk.h"
#include "support.h"

// N stands for a name in the trace, and T for a time within it.
static const char *const commands[] = {
	"info",
	"info --json",
	"stacks",
	"stacks --json --at T",
	"stacks --during 1:2",
	// Those from here on take a selection.
	"dump",
	"dump --json",
	"dump --last 5",
	"report",
	"report --json",
	"tree",
	"tree --json",
	"tree --calls",
	"tree --logical",
	"tree --calls --logical",
	"slowest N",
	"slowest --explain N",
	"export --format folded",
	"export --format chrome",
	"export --format perfetto",
	"export --format pprof",
	"export --format html",
};
#define FIRST_SELECTING 5
#define FLAGS_MAX 64

static const char *const selections[] = {
	"",         "",          "--from T",   "--to T",           "--min T",    "--depth 2",
	"--hide N", "--focus N", "--span 1:2", "--where number>1", "--thread 1",
};

static jmp_buf failure;
static struct run *opened;

// A command may refuse a trace, which would end the process. The linker sends these calls here.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
_Noreturn void __wrap_fail(const char *format, ...);
__typeof__(run_open) __real_run_open, __wrap_run_open;

void __wrap_fail(const char *format, ...)
{
	(void)format;
	longjmp(failure, 1);
}

struct run *__wrap_run_open(const char *const *paths, const struct run_options *options,
			    GError **error)
{
	return opened = __real_run_open(paths, options, error);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// Flags are stored in statics, which the next input must find as they were.
static void run_command(char **words)
{
	static const size_t sizes[] = {
		[FLAG_SWITCH] = sizeof(bool),      [FLAG_TEXT] = sizeof(char *),
		[FLAG_LIST] = sizeof(GPtrArray *), [FLAG_COUNT] = sizeof(uint64_t),
		[FLAG_CHOICE] = sizeof(int),
	};
	const struct command *command = command_find(words[0]);
	g_autoptr(GArray) table = command_flags(command);
	const struct flag *flags = (void *)table->data;
	uint64_t saved[FLAGS_MAX];
	g_autofree char **arguments = g_memdup2(words + 1, g_strv_length(words) * sizeof(*words));

	REQUIRE(table->len <= FLAGS_MAX);
	for (unsigned i = 0; i < table->len; i++)
		memcpy(&saved[i], flags[i].target, sizes[flags[i].type]);
	if (setjmp(failure))
		run_close(opened);
	else
		command_run(command, arguments);
	for (unsigned i = 0; i < table->len; i++) {
		if (flags[i].type == FLAG_LIST)
			g_clear_pointer((GPtrArray **)flags[i].target, g_ptr_array_unref);
		memcpy(flags[i].target, &saved[i], sizes[flags[i].type]);
	}
}

static char **command_line(const struct run *run, const char *path)
{
	const struct process_info *info = &((struct trace *)run->traces->pdata[0])->info;
	const struct name *name = run->names->pdata[info->parent_pid % run->names->len];
	size_t choice = info->id % ARRAY_SIZE(commands);
	const char *selection =
		choice < FIRST_SELECTING ? "" : selections[info->pid % ARRAY_SIZE(selections)];
	g_autofree char *line = g_strjoin(" ", commands[choice], selection, NULL);
	g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", -1);
	g_autoptr(GStrvBuilder) result = g_strv_builder_new();
	g_autofree char *time = g_strdup_printf("%" PRIu64 "%s", run->end / (2 + info->run % 4),
						run->logical ? "" : "ns");

	g_strv_builder_add_many(result, words[0], path, NULL);
	for (char **word = words + 1; *word; word++)
		g_strv_builder_add(result, !strcmp(*word, "T")    ? time
					   : strcmp(*word, "N")   ? *word
					   : name->text[0] == '-' ? "*"
								  : name->text);
	return g_strv_builder_end(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = scratch_fill((struct text){ (const char *)data, size })->path;
	struct run *run = run_open((const char *[]){ path, NULL }, NULL, NULL);

	if (!run)
		return 0;
	g_auto(GStrv) words = command_line(run, path);

	// Small traces too are then cut into parts.
	g_setenv("RECTRACE_JOBS", size % 2 ? "1" : "3", true);
	run_close(run);
	for (char **word = words; getenv("FUZZ_SHOW") && *word; word++)
		(void)fprintf(stderr, "%s%c", *word, word[1] ? ' ' : '\n');
	run_command(words);
	return 0;
}
