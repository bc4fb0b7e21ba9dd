// rectrace cc: runs a compiler with the flags that trace every function.
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/home.h"
#include "base/layout.h"
#include "base/shell.h"
#include "cc/command_line.h"
#include "cc/conflicts.h"
#include "cc/naked.h"
#include "cli/command.h"
#include "render/message.h"

#define HOOKS_ARCHIVE "librec-hooks.a"

#if defined(__x86_64__)
#define OWN_PROCESSOR "__x86_64__"
#elif defined(__aarch64__)
#define OWN_PROCESSOR "__aarch64__"
#elif defined(__riscv)
#define OWN_PROCESSOR "__riscv"
#else
#define OWN_PROCESSOR "__LP64__"
#endif

#define ADD(flags, ...) g_strv_builder_add_many(flags, __VA_ARGS__, NULL)

static bool with_lines;
static bool print_only;
static const char *chosen_libdir;

struct folders {
	char *lib, *include;
};

static struct folders find_folders(void)
{
	char *include = NULL;
	g_autofree char *lib = home_library_folder(HOOKS_ARCHIVE, &include);

	if (!lib)
		fail("cannot find " HOOKS_ARCHIVE ", which belongs in " LAYOUT_ABSOLUTE_LIB
		     "; install librec again");
	return (struct folders){ g_canonicalize_filename(chosen_libdir ? chosen_libdir : lib, NULL),
				 include };
}

// How many of @words name the compiler: `ccache gcc` is two.
static size_t compiler_words(char *const *words)
{
	static const char *const launchers[] = { "ccache", "sccache", "distcc", "icecc", NULL };
	g_autofree char *name = g_path_get_basename(words[0]);

	return words[1] && words[1][0] != '-' && g_strv_contains(launchers, name) ? 2 : 1;
}

// A name proves nothing: cc may be either compiler, for any processor.
static char *predefined_macros(const char *compiler, const struct command_line *line)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GError) error = NULL;
	char *macros = NULL;

	ADD(builder, compiler, "-dM", "-E", "-x", "c", "/dev/null");
	for (unsigned i = 0; i < line->target->len; i++)
		g_strv_builder_add(builder, line->target->pdata[i]);

	g_auto(GStrv) command = g_strv_builder_end(builder);

	if (!g_spawn_sync(NULL, command, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL |
				  G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			  NULL, NULL, &macros, NULL, NULL, &error))
		fail("cannot run the compiler '%s': %s", compiler, error->message);
	if (!strstr(macros, "#define __GNUC__ "))
		fail("'%s' does not answer like GCC or Clang; the compiler comes first, as in "
		     "`rectrace cc gcc -c main.c`",
		     compiler);
	if (!strstr(macros, "#define __LP64__ "))
		fail("librec traces only 64-bit programs");
	return macros;
}

// They are given when linking too, where link-time optimization generates the code.
static void add_compile_flags(GStrvBuilder *flags, const char *macros)
{
	if (strstr(macros, "#define __clang__ ")) {
		ADD(flags, "-finstrument-functions-after-inlining");
		return;
	}
	// -fprofile is -pg without gmon.out. Thunks use the scratch registers, as any call may.
	if (strstr(macros, "#define __x86_64__ "))
		ADD(flags, "-fprofile", "-mfentry", "-minstrument-return=call", "-fno-ipa-ra",
		    "-fno-instrument-functions");
	else
		ADD(flags, "-finstrument-functions");
	// Half a function would count as a second call, and a merged one under another's name.
	ADD(flags, "-fno-partial-inlining", "-fno-ipa-icf");
}

static void add_line_flags(GStrvBuilder *flags, const char *macros)
{
	// Clang's driver would link a sanitizer's runtime, and leave out blocks that others imply.
	if (strstr(macros, "#define __clang__ "))
		ADD(flags, "-Xclang", "-fsanitize-coverage-type=3", "-Xclang",
		    "-fsanitize-coverage-trace-pc", "-Xclang", "-fsanitize-coverage-no-prune");
	else
		ADD(flags, "-fsanitize-coverage=trace-pc");
}

static void add_link_flags(GStrvBuilder *flags, const struct command_line *line,
			   const char *compiler, const char *macros, const char *libdir)
{
	ADD(flags, "-Wl,-u,rec_shadow_,--wrap=longjmp,--wrap=_longjmp,--wrap=siglongjmp,"
		   "--wrap=__longjmp_chk,--wrap=__gxx_personality_v0,--wrap=__gcc_personality_v0,"
		   "--wrap=vfork");
	if (!macros || strstr(macros, "#define __x86_64__ "))
		ADD(flags, "-Wl,-u,rec_own_hooks_,--wrap=__cyg_profile_func_enter,--wrap=__cyg_"
			   "profile_func_exit");
	// The compiler's own libraries come after ours, too late to ask for a wrapper.
	if (line->static_runtime)
		ADD(flags, "-Wl,-u,__wrap_longjmp,-u,__wrap___gcc_personality_v0");
	if (line->static_runtime && strstr(compiler, "++"))
		ADD(flags, "-Wl,-u,__wrap___gxx_personality_v0");
	ADD(flags, "-L", libdir, "-lrec-hooks", "-lrec");
	if (line->is_static)
		ADD(flags, "-lurcu-bp", "-lurcu-common");
	else if (!g_str_has_prefix(libdir, "/usr/lib"))
		ADD(flags, "-Xlinker", "-rpath", "-Xlinker", libdir);
}

// @to_mend gets the file that Clang is to link for x86-64, if any.
static char **tracing_flags(char *const *words, char **to_mend)
{
	g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
	size_t last = compiler_words(words) - 1;
	struct folders folders = find_folders();
	struct command_line line;

	command_line_init(&line, words + last);
	// Without input the compiler is being asked about itself, and a library would make it link.
	if (line.has_input || print_only) {
		g_autofree char *macros =
			line.compiles ? predefined_macros(words[last], &line) : NULL;

		if (macros && line.links && !chosen_libdir &&
		    !strstr(macros, "#define " OWN_PROCESSOR " "))
			fail("'%s' links for another processor; give --libdir the folder of a "
			     "librec built for it",
			     words[last]);
		if (line.has_code)
			ADD(flags, "-idirafter", folders.include);
		if (line.compiles && (line.has_code || line.links)) {
			add_compile_flags(flags, macros);
			conflicts_resolve(flags, &line, strstr(macros, "#define __clang__ "));
		}
		if (with_lines && line.compiles && (line.has_code || line.links)) {
			add_line_flags(flags, macros);
			conflicts_warn_of_lines(&line, macros);
		}
		if (with_lines && line.links)
			ADD(flags, "-Wl,-u,__sanitizer_cov_trace_pc");
		if (line.links)
			add_link_flags(flags, &line, words[last], macros, folders.lib);
		if (line.links && macros && strstr(macros, "#define __clang__ ") &&
		    strstr(macros, "#define __x86_64__ "))
			*to_mend = g_strdup(line.output);
	}
	command_line_deinit(&line);
	g_free(folders.lib);
	g_free(folders.include);
	return g_strv_builder_end(flags);
}

static void print_flags(char *const *flags)
{
	for (; *flags; flags++) {
		g_autofree char *quoted = shell_word(*flags);

		g_print("%s%s", quoted, flags[1] ? " " : "\n");
	}
}

// Returns only in a child, which is to become the compiler. The parent ends as that does.
static void mend_afterwards(const char *path)
{
	int status;

	signal(SIGCHLD, SIG_DFL);

	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		return;
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		fail("cannot run the compiler: %s", g_strerror(errno));
	if (!status && !naked_functions_mend(path))
		fail("cannot take the hooks out of the naked functions of '%s': %s", path,
		     g_strerror(errno));
	exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static enum status cc_run(char **words)
{
	static char default_compiler[] = "cc";
	char *default_words[] = { default_compiler, NULL };

	if (!words[0] && !print_only)
		fail("name the compiler, as in `rectrace cc gcc -O2 main.c`");

	g_autofree char *to_mend = NULL;
	g_auto(GStrv) flags = tracing_flags(words[0] ? words : default_words, &to_mend);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	if (print_only) {
		print_flags(flags);
		return STATUS_DONE;
	}
	g_strv_builder_addv(builder, (const char **)words);
	g_strv_builder_addv(builder, (const char **)flags);
	if (to_mend)
		mend_afterwards(to_mend);
	execvp(words[0], g_strv_builder_end(builder));
	fail("cannot run the compiler '%s': %s", words[0], g_strerror(errno));
}

static const struct flag cc_flags[] = {
	{ "lines", NULL, FLAG_SWITCH, &with_lines,
	  "Record each basic block too, for diff, cover and tree --calls --lines" },
	{ "print", NULL, FLAG_SWITCH, &print_only,
	  "Print the flags that would be added, and run nothing" },
	{ "libdir", "DIR", FLAG_TEXT, &chosen_libdir,
	  "Link the librec in DIR, such as one built for another processor" },
	{ 0 },
};

COMMAND(cc, .operands = "COMPILER [ARGUMENT...]",
	.summary = "Compile or link with every function traced",
	.details =
		"Runs GCC or Clang with the fastest hooks that it has for the processor, and links "
		"librec. The program records nothing, and runs at nearly full speed, until it is "
		"started by `rectrace record` or with REC_OUTPUT set. Add -g for file and line.",
	.flags = FLAG_TABLES(cc_flags),
	.examples = EXAMPLES({ "cc gcc -O2 -g -o prog main.c", "Build one program." },
			     { "cc --print g++ -c", "Show the flags for compiling C++." }),
	.runs_program = true, .run = cc_run);
