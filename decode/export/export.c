// rectrace export: picks a format and gives it the selection and the output.
#include "export/export.h"

#include <unistd.h>

#include "cli/follow.h"
#include "common/config/settings.h"
#include "model/paths.h"
#include "render/message.h"

static GSList *formats;
static char format_names[256];
static const char *format_name, *output, *around, *max_size_given;
static uint64_t max_size;

static const struct flag export_flags[] = {
	{ "format", format_names, FLAG_TEXT, &format_name,
	  "What to write; by default, what the suffix of -o implies" },
	{ "output", "FILE", FLAG_TEXT, &output, "Write here, not to standard output", 'o' },
	{ "max-size", "SIZE|none", FLAG_TEXT, &max_size_given,
	  "Keep the longest spans that fit: by default 200M for perfetto and chrome, 10 MB for "
	  "html" },
	{ "around", "ID", FLAG_TEXT, &around,
	  "Only the time of this span, and as long again on each side" },
	{ 0 },
};

int export_weight;

const struct flag weight_flags[] = {
	{ "weight", "self|calls|cpu", FLAG_CHOICE, &export_weight,
	  "folded, html: weigh each stack by its self time (the default), its processor time, or "
	  "in folded its calls" },
	{ 0 },
};

void export_register(const struct export_format *format)
{
	if (formats)
		g_strlcat(format_names, "|", sizeof(format_names));
	g_strlcat(format_names, format->name, sizeof(format_names));
	formats = g_slist_append(formats, (void *)format);
}

static void export_add_flags(GArray *flags)
{
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);

	flags_append(flags, export_flags);
	for (const GSList *link = formats; link; link = link->next) {
		const struct export_format *format = link->data;

		if (g_hash_table_add(added, (void *)format->flags))
			flags_append(flags, format->flags);
	}
}

static const struct export_format *format_named(const char *name)
{
	for (const GSList *link = formats; link; link = link->next) {
		const struct export_format *format = link->data;

		if (!g_ascii_strcasecmp(format->name, name))
			return format;
	}
	fail("--format: expected %s, not '%s'", format_names, name);
}

// The longest suffix wins, so that ".otlp.json" can differ from ".json".
static const struct export_format *format_implied(const char *path)
{
	const struct export_format *best = NULL;
	size_t longest = 0;

	for (const GSList *link = formats; path && link; link = link->next) {
		const struct export_format *format = link->data;

		for (const char *const *suffix = format->suffixes; suffix && *suffix; suffix++) {
			if (g_str_has_suffix(path, *suffix) && strlen(*suffix) > longest) {
				best = format;
				longest = strlen(*suffix);
			}
		}
	}
	if (best)
		return best;

	const char *suffix = path ? strrchr(path, '.') : NULL;

	if (suffix && !strchr(suffix, '/'))
		fail("-o %s: no format has the suffix '%s'; add --format %s", path, suffix,
		     format_names);
	fail("no format given; add --format %s, or an -o whose suffix implies one", format_names);
}

static bool flag_is_set(const struct flag *flag)
{
	switch (flag->type) {
	case FLAG_SWITCH:
		return *(const bool *)flag->target;
	case FLAG_COUNT:
		return *(const uint64_t *)flag->target;
	case FLAG_CHOICE:
		return *(const int *)flag->target;
	default:
		return *(void *const *)flag->target;
	}
}

static void refuse_foreign_flags(const struct export_format *chosen)
{
	for (const GSList *link = formats; link; link = link->next) {
		const struct flag *table = ((const struct export_format *)link->data)->flags;

		for (const struct flag *flag = table; flag && flag->name; flag++)
			if (table != chosen->flags && flag_is_set(flag))
				fail("--%s does not apply to the format %s", flag->name,
				     chosen->name);
	}
}

static uint64_t choose_max_size(const struct export_format *format)
{
	uint64_t size;

	if (!max_size_given)
		return format->default_size;
	if (!format->default_size)
		fail("--max-size does not apply to the format %s; select less with --from and "
		     "--to, --depth or --min",
		     format->name);
	if (!g_ascii_strcasecmp(max_size_given, "none"))
		return SIZE_UNLIMITED;
	if (!parse_size(max_size_given, &size))
		fail("--max-size: expected a size, such as 50M, or none, not '%s'", max_size_given);
	if (size < format->least_size)
		fail("--max-size %s is too small: the format %s needs at least %s", max_size_given,
		     format->name, human_size(format->least_size).text);
	return size;
}

uint64_t export_max_size(void)
{
	return max_size;
}

struct paths *export_paths(struct query *query)
{
	struct paths *paths = OR_FAIL(paths_create, query, PATH_DEPTH_MAX);

	paths->by_cpu = export_weight == WEIGHT_CPU;
	if (paths->folded && !paths->flattened)
		query_warn(query,
			   "recursion deeper than %d calls is folded into the calls above it",
			   PATH_DEPTH_MAX);
	return paths;
}

static const struct export_format *chosen_format(void)
{
	return format_name ? format_named(format_name) : format_implied(output);
}

static struct query *open_query(char **paths, bool follow)
{
	if (follow && around)
		fail("--follow goes on until the program ends, so it takes no --around");
	struct query *query = follow ? follow_open(paths) : query_open(paths);

	if (around)
		OR_FAIL(query_select_around, query, around);
	return query;
}

struct query *export_open_query(char **paths, bool follow)
{
	struct query *query = open_query(paths, follow);

	query->selection.calls_only = true;
	return query;
}

struct out *export_open_output(void)
{
	const struct export_format *format = chosen_format();
	struct out *out = out_open(output);

	if (format->binary && isatty(out->fd))
		fail("%s is a binary format; name a file with -o", format->name);
	return out;
}

static enum status export_run(char **paths)
{
	const struct export_format *format = chosen_format();

	refuse_foreign_flags(format);
	if (export_weight == WEIGHT_CALLS && strcmp(format->name, "folded") != 0)
		fail("--weight calls does not apply to the format %s", format->name);
	max_size = choose_max_size(format);
	if (format->run)
		return format->run(paths, output);
	g_autoptr(query_t) query = open_query(paths, false);

	if (export_weight == WEIGHT_CPU)
		query_require_sched(query, "--weight cpu");

	g_autoptr(out_t) out = export_open_output();

	return format->write(query, out);
}

COMMAND(export, .operands = "[TRACE...]", .summary = "Convert a trace for another tool",
	.add_flags = export_add_flags, .flags = FLAG_TABLES(QUERY_FLAGS),
	.examples = EXAMPLES(
		{ "export -o trace.html", "Make a page to look at, or to attach to a ticket." },
		{ "export -o slow.pftrace --around 2:1041",
		  "See in Perfetto what every thread did around one span." },
		{ "export --format folded | flamegraph.pl > flame.svg", "Draw a flame graph." },
		{ "export -o calls.folded --weight calls", "Count the calls of each call path." }),
	.run = export_run);
