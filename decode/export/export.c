// rectrace export: picks a format and gives it the selection and the output.
#include "export/export.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"
#include "format/place.h"

static GSList *formats;
static char format_names[256];
static const char *format_name, *output;

static const struct flag export_flags[] = {
	{ "format", format_names, FLAG_TEXT, &format_name,
	  "What to write; by default, what the suffix of -o implies" },
	{ "output", "FILE", FLAG_TEXT, &output, "Write here, not to standard output", 'o' },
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
	if (!best)
		fail("no format given; add --format %s, or an -o whose suffix implies one",
		     format_names);
	return best;
}

static void refuse_to_overwrite(const struct run *run, const char *path)
{
	struct stat target, input;

	if (stat(path, &target))
		return;
	bool is_trace = g_str_has_suffix(path, TRACE_SUFFIX);

	for (unsigned i = 0; i < run->traces->len; i++)
		is_trace |= !stat(((const struct trace *)run->traces->pdata[i])->path, &input) &&
			    input.st_dev == target.st_dev && input.st_ino == target.st_ino;
	if (is_trace)
		fail("-o %s would overwrite a trace; name another file", path);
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

static const struct export_format *chosen_format(void)
{
	return format_name ? format_named(format_name) : format_implied(output);
}

struct out *export_open_output(const struct run *run)
{
	const struct export_format *format = chosen_format();

	if (output)
		refuse_to_overwrite(run, output);
	struct out *out = out_open(output);

	if (format->binary && isatty(out->fd))
		fail("%s is a binary format; name a file with -o", format->name);
	return out;
}

static enum status export_run(char **paths)
{
	const struct export_format *format = chosen_format();

	refuse_foreign_flags(format);
	if (format->run)
		return format->run(paths, output);
	g_autoptr(query_t) query = query_open(paths);
	g_autoptr(out_t) out = export_open_output(query->run);

	return format->write(query, out);
}

COMMAND(export, .operands = "[TRACE...]", .summary = "Convert a trace for another tool",
	.add_flags = export_add_flags, .flags = FLAG_TABLES(QUERY_FLAGS),
	.examples = EXAMPLES(
		{ "export --format folded | flamegraph.pl > flame.svg", "Draw a flame graph." },
		{ "export -o calls.folded --weight calls", "Count the calls of each call path." }),
	.run = export_run);
