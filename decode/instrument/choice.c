#include "instrument/choice.h"

#include <fnmatch.h>

#include "base/each.h"
#include "common/elf/elf.h"
#include "instrument/args.h"
#include "plan/planner.h"
#include "render/message.h"

#define LISTED_MAX 12

struct pattern {
	char *text;
	bool excludes;
	int matches;
};

static GPtrArray *given, *given_args; // by --instrument and --args
static bool wants_libcalls, wants_locks, allows_hops;
static GPtrArray *patterns;
static GString *as_text;

static GMutex lock;
static GPtrArray *seen; // the names of modules that could have been chosen

const struct flag choice_flags[] = {
	{ "instrument", "MODULES", FLAG_LIST, &given,
	  "Trace these with no rebuild: main, all, or names as in 'main,libsqlite3' or "
	  "'all,-libm'" },
	{ "libcalls", NULL, FLAG_SWITCH, &wants_libcalls, "Trace calls into other modules too" },
	{ "args", "GLOBS", FLAG_LIST, &given_args,
	  "Record these functions' arguments and results, as in 'parse_*' or "
	  "'lookup:key->ptr/string'" },
	{ "locks", NULL, FLAG_SWITCH, &wants_locks,
	  "Record who waits for and holds pthread locks" },
	{ 0 },
};

// A name may leave out what follows a dot: libz is libz.so.1, and python3 is python3.11.
static bool names_file(const char *text, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *longer = g_strconcat(text, ".*", NULL);

	return *path && (!fnmatch(text, name, 0) || !fnmatch(longer, name, 0));
}

static bool names(const char *text, const struct plan_request *module)
{
	if (!strchr(text, '/'))
		return names_file(text, module->path) || names_file(text, module->real_path);

	g_autofree char *wanted = realpath(text, NULL);

	return !fnmatch(text, module->path, 0) ||
	       !fnmatch(wanted ? wanted : text, module->real_path, 0);
}

bool choice_is_made(void)
{
	return given || given_args || wants_libcalls || wants_locks;
}

char *choice_patching_flags(void)
{
	const char *flags[4] = { 0 }, **next = flags;

	if (wants_libcalls)
		*next++ = "--libcalls";
	if (given_args)
		*next++ = "--args";
	if (wants_locks)
		*next++ = "--locks";
	return next > flags ? g_strjoinv(" and ", (char **)flags) : NULL;
}

static void add_pattern(char *word)
{
	struct pattern *pattern = g_new0(struct pattern, 1);

	pattern->excludes = *word == '-';
	pattern->text = g_strstrip(g_strdup(word + pattern->excludes));

	g_autofree char *as_library = g_strconcat(pattern->text, ".so", NULL);

	if (!pattern->excludes && module_role_of(as_library) == MODULE_DIVERTED)
		fail("%s cannot be instrumented, since the recorder itself runs on it; --libcalls "
		     "shows the calls into it",
		     pattern->text);
	g_ptr_array_add(patterns, pattern);
	as_text = as_text ? g_string_append_c(as_text, ',') : g_string_new("");
	g_string_append(as_text, word);
}

static void add_patterns(const char *list)
{
	g_auto(GStrv) words = g_strsplit(list, ",", -1);

	for (char **word = words; *word; word++)
		if (*g_strstrip(*word))
			add_pattern(*word);
}

void choice_parse(const char *fallback)
{
	args_parse(given_args);
	patterns = g_ptr_array_new();
	seen = g_ptr_array_new();
	for (unsigned i = 0; given && given->pdata[i]; i++)
		add_patterns(given->pdata[i]);
	if (!given && fallback)
		add_patterns(fallback);
	if (given && (!patterns->len || ((struct pattern *)patterns->pdata[0])->excludes))
		fail("--instrument needs the modules to trace first, as in main, all or "
		     "'all,-libm'");
}

void choice_allow_hops(void)
{
	allows_hops = true;
}

unsigned choice_hops(void)
{
	return allows_hops ? WISH_HOPS : 0;
}

bool choice_can_trace(const char *path)
{
	return module_role_of(path) == MODULE_ORDINARY;
}

static bool is_chosen(const struct plan_request *module)
{
	bool chosen = false;

	EACH_POINTER (struct pattern, pattern, patterns) {
		if (g_ascii_strcasecmp(pattern->text, "all") &&
		    (g_ascii_strcasecmp(pattern->text, "main") || !module->is_program) &&
		    !names(pattern->text, module))
			continue;
		g_atomic_int_set(&pattern->matches, true);
		chosen = !pattern->excludes;
	}
	return chosen;
}

bool choice_is_rebuilt(struct text file)
{
	static const char opener[] = "rec_module_open";
	struct elf_file elf;

	elf_file_init(&elf, file);

	struct text imports = elf_file_section(&elf, ".dynstr", NULL);

	return imports.size && memmem(imports.data, imports.size, opener, strlen(opener));
}

static void remember(const char *name)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	(void)locker;
	if (seen->len <= LISTED_MAX &&
	    !g_ptr_array_find_with_equal_func(seen, name, g_str_equal, NULL))
		g_ptr_array_add(seen, g_strdup(name));
}

unsigned choice_wishes(const struct plan_request *module, struct text file)
{
	g_autofree char *name = g_path_get_basename(module->path);
	unsigned libcalls = wants_libcalls ? WISH_LIBCALLS : 0, hops = choice_hops();
	enum module_role role = module_role_of(name);

	if (role != MODULE_ORDINARY)
		return role == MODULE_DIVERTED ? WISH_DIVERSIONS | (wants_locks ? WISH_LOCKS : 0)
					       : 0;
	remember(name);
	if (is_chosen(module))
		return WISH_FUNCTIONS | libcalls | hops;
	if (!libcalls)
		return 0;
	return (module->is_program && !given) || choice_is_rebuilt(file) ? libcalls | hops : 0;
}

bool choice_may_name_libraries(void)
{
	EACH_POINTER (const struct pattern, pattern, patterns)
		if (!pattern->excludes && g_ascii_strcasecmp(pattern->text, "main"))
			return true;
	return false;
}

const char *choice_text(void)
{
	return as_text ? as_text->str : NULL;
}

void choice_warn_of_unused(void)
{
	g_autoptr(GString) list = g_string_new("");

	for (unsigned i = 0; i < seen->len; i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       i < LISTED_MAX ? (char *)seen->pdata[i] : "and more");
	EACH_POINTER (const struct pattern, pattern, patterns)
		if (!pattern->matches && seen->len)
			warn_user("--instrument names '%s', but no such module was loaded; there "
				  "were %s",
				  pattern->text, list->str);
	args_warn_of_unused();
}
