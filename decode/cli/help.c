#include "cli/help.h"

#include "render/out.h"

#define HELP_WIDTH 80
#define HELP_COLUMN 26

const struct example *const overview_examples = EXAMPLES(
	{ "record -- ./program", "Record a run in ./trace.rtrace." },
	{ "tree", "See where its time went." }, { "tree --help", "List the flags of a command." });

char *help_usage(const struct command *command)
{
	g_autoptr(GArray) flags = command_flags(command);

	return g_strchomp(g_strdup_printf("rectrace %s%s %s", command->name,
					  flags->len ? " [FLAG...]" : "",
					  command->operands ? command->operands : ""));
}

char *help_term(const struct flag *flag)
{
	GString *term = g_string_new(NULL);

	if (flag->letter)
		g_string_append_printf(term, "-%c, ", flag->letter);
	g_string_append_printf(term, "--%s", flag->name);
	if (flag->argument)
		g_string_append_printf(term, " %s", flag->argument);
	return g_string_free(term, false);
}

// Fills lines with the words of @text, from column @indent, where the output already is.
static void put_wrapped(struct out *out, const char *text, size_t indent)
{
	size_t column = indent;

	while (*text) {
		size_t size = strcspn(text, " ");

		if (column > indent && column + 1 + size > HELP_WIDTH) {
			out_char(out, '\n');
			out_spaces(out, indent);
			column = indent;
		} else if (column > indent) {
			out_char(out, ' ');
			column++;
		}
		out_bytes(out, text, size);
		column += size;
		text += size + strspn(text + size, " ");
	}
	out_char(out, '\n');
}

static void put_entry(struct out *out, const char *term, const char *text, size_t column)
{
	size_t used = 2 + strlen(term);

	out_printf(out, "  %s", term);
	if (used + 2 > column) {
		out_char(out, '\n');
		used = 0;
	}
	out_spaces(out, column - used);
	put_wrapped(out, text, column);
}

static void put_heading(struct out *out, const char *title)
{
	out_styled(out, STYLE_BOLD, "\n%s:", title);
	out_char(out, '\n');
}

static void put_examples(struct out *out, const struct example *example)
{
	if (example)
		put_heading(out, "Examples");
	for (; example && example->line; example++) {
		out_printf(out, "  rectrace %s\n      ", example->line);
		put_wrapped(out, example->purpose, 6);
	}
}

enum status help_overview(void)
{
	g_autoptr(out_t) out = out_open(NULL);

	out_string(out, "Usage: " HELP_USAGE "\n\n" HELP_SUMMARY ".\n");
	put_heading(out, "Commands");
	for (const GList *link = command_list(); link; link = link->next) {
		const struct command *command = link->data;

		put_entry(out, command->name, command->summary, 12);
	}
	put_examples(out, overview_examples);
	out_string(out, "\nExit status: " HELP_STATUS "\n" HELP_VERSION "\n");
	return STATUS_DONE;
}

enum status help_command(const struct command *command)
{
	g_autoptr(out_t) out = out_open(NULL);
	g_autoptr(GArray) flags = command_flags(command);
	g_autofree char *usage = help_usage(command);

	out_printf(out, "Usage: %s\n\n%s.\n", usage, command->summary);
	if (command->details) {
		out_char(out, '\n');
		put_wrapped(out, command->details, 0);
	}
	put_heading(out, "Flags");
	for (const struct flag *flag = (void *)flags->data; flag && flag->name; flag++) {
		g_autofree char *term = help_term(flag);

		put_entry(out, term, flag->help, HELP_COLUMN);
	}
	put_entry(out, "-h, --help", "Show this help", HELP_COLUMN);
	put_examples(out, command->examples);
	return STATUS_DONE;
}
