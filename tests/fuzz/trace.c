// The input is a trace, which a command of rectrace reads. The trace's id chooses the command and
// its pid the selection. With FUZZ_SHOW set, the command line is printed.
#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include "cli/command.h"
#include "common/format/block.h"
#include "query/query.h"
#include "read/open.h"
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
static struct query *opened;

// A command may refuse a trace, which would end the process. The linker sends these calls here.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
_Noreturn void __wrap_fail(const char *format, ...);
__typeof__(query_create) __real_query_create, __wrap_query_create;

void __wrap_fail(const char *format, ...)
{
	(void)format;
	longjmp(failure, 1);
}

struct query *__wrap_query_create(const struct run *run)
{
	return opened = __real_query_create(run);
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
	opened = NULL;
	if (!setjmp(failure)) {
		if (command_parse(command, arguments))
			command->run(arguments);
	} else if (opened) {
		struct run *run = (struct run *)opened->run;

		query_destroy(opened);
		run_close(run);
	}
	for (unsigned i = 0; i < table->len; i++) {
		if (flags[i].type == FLAG_LIST)
			g_clear_pointer((GPtrArray **)flags[i].target, g_ptr_array_unref);
		memcpy(flags[i].target, &saved[i], sizes[flags[i].type]);
	}
}

// Puts what they stand for in place of N and T. Return: false if the trace does not open.
static bool fill_in(char **word, const struct process_info *info, const char *path)
{
	if (!g_strv_contains((const char **)word, "N") &&
	    !g_strv_contains((const char **)word, "T"))
		return true;
	struct run *run = run_open((const char *[]){ path, NULL }, NULL, NULL);

	if (!run)
		return false;
	const struct name *name = run->names->pdata[info->parent_pid % run->names->len];

	for (; *word; word++) {
		g_autofree char *old = *word;

		if (!strcmp(old, "T"))
			*word = g_strdup_printf("%" PRIu64 "%s", run->end / (2 + info->run % 4),
						run->logical ? "" : "ns");
		else if (!strcmp(old, "N"))
			*word = g_strdup(name->text[0] == '-' ? "*" : name->text);
		else
			old = NULL;
	}
	run_close(run);
	return true;
}

static char **command_line(struct text bytes, const char *path)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct process_info info;
	uint64_t next;

	if (block_read_start(&(struct block_input){ .fd = -1, .tail = bytes }, &scratch, &info,
			     &next))
		info = (struct process_info){ 0 };

	size_t choice = info.id % ARRAY_SIZE(commands);
	const char *selection =
		choice < FIRST_SELECTING ? "" : selections[info.pid % ARRAY_SIZE(selections)];
	g_autofree char *line = g_strjoin(" ", commands[choice], path, selection, NULL);
	g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", -1);

	return fill_in(words, &info, path) ? g_steal_pointer(&words) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text bytes = { (const char *)data, size };
	g_auto(GStrv) words = command_line(bytes, scratch_fill(bytes)->path);

	if (!words)
		return 0;
	// Small traces too are then cut into parts.
	g_setenv("RECTRACE_JOBS", size % 2 ? "1" : "3", true);
	for (char **word = words; getenv("FUZZ_SHOW") && *word; word++)
		(void)fprintf(stderr, "%s%c", *word, word[1] ? ' ' : '\n');
	run_command(words);
	return 0;
}
