#include "base/each.h"
#include "cli/help.h"
#include "cli/version.h"
#include "common/config/settings.h"
#include "manual/manual.h"

// One line of roff. What stands between backquotes becomes bold.
static void put_line(struct out *out, const char *text)
{
	bool bold = false;

	if (*text == '.')
		out_string(out, "\\&");
	for (; *text; text++) {
		if (*text == '`') {
			bold = !bold;
			out_string(out, bold ? "\\fB" : "\\fR");
		} else if (*text == '\\') {
			out_string(out, "\\e");
		} else if (*text == '-') {
			out_string(out, "\\-");
		} else if (*text == '\'') {
			out_string(out, "\\(aq");
		} else {
			out_char(out, *text);
		}
	}
	out_char(out, '\n');
}

static void put_entry(struct out *out, const char *term, const char *text)
{
	out_string(out, ".TP\n.B\n");
	put_line(out, term);
	put_line(out, text);
}

static void put_examples(struct out *out, const struct example *example)
{
	for (; example && example->line; example++) {
		g_autofree char *line = g_strconcat("$ rectrace ", example->line, NULL);

		put_entry(out, line, example->purpose);
	}
}

static void put_command(struct out *out, const struct command *command)
{
	g_autoptr(GArray) flags = command_flags(command);
	g_autofree char *usage = help_usage(command);
	g_autofree char *text = g_strconcat(command->summary, ". ", command->details, NULL);

	out_string(out, ".SS\n");
	put_line(out, usage);
	put_line(out, g_strchomp(text));
	EACH_ELEMENT (const struct flag, flag, flags) {
		g_autofree char *term = help_term(flag);

		put_entry(out, term, flag->help);
	}
	put_examples(out, command->examples);
}

static void put_environment(struct out *out)
{
	out_string(out, ".SH ENVIRONMENT\n");
	put_line(out, "A program that uses librec reads the REC_ variables when it starts. It "
		      "records if REC_OUTPUT is set.");
	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *setting = &setting_table[i];
		g_autofree char *term =
			g_strconcat(setting->variable, "=",
				    setting->argument ? setting->argument : "on|off", NULL);

		put_entry(out, term, setting->help);
	}
	put_entry(out, "NO_COLOR", "If set, rectrace prints no colour on a terminal");
}

void put_man_page(struct out *out)
{
	out_string(out, ".TH RECTRACE 1 \"\" \"librec " RECTRACE_VERSION "\"\n.nh\n.ad l\n"
			".SH NAME\nrectrace \\- " HELP_SUMMARY "\n.SH SYNOPSIS\n" HELP_USAGE "\n"
			".SH DESCRIPTION\n");
	put_line(out, "A command reads the traces named, or ./" DEFAULT_TRACE ", with their "
		      "descendants. Results go to standard output; loss, damage and other warnings "
		      "go to standard error. " HELP_VERSION);
	put_examples(out, overview_examples);
	out_string(out, ".SH COMMANDS\n");
	for (const GList *link = command_list(); link; link = link->next)
		put_command(out, link->data);
	put_environment(out);
	out_string(out, ".SH EXIT STATUS\n" HELP_STATUS "\n");
}
