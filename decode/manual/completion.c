#include "base/each.h"
#include "cli/command.h"
#include "manual/manual.h"

static void put_form(struct out *out, const char *dashes, const char *name, const char *form)
{
	g_autofree char *quoted = g_shell_quote(form ? form : "");

	out_printf(out, " [%s%s]=%s", dashes, name, quoted);
}

static void put_command(struct out *out, const struct command *command)
{
	g_autoptr(GArray) flags = command_flags(command);
	g_autofree char *operands = g_shell_quote(command->operands ? command->operands : "");

	out_printf(out, "\t%s) operands=%s flags=(", command->name, operands);
	EACH_ELEMENT (const struct flag, flag, flags) {
		put_form(out, "--", flag->name, flag->argument);
		if (flag->letter)
			put_form(out, "-", (const char[]){ flag->letter, 0 }, flag->argument);
	}
	put_form(out, "--", "help", NULL);
	out_string(out, " ) ;;\n");
}

void put_completion_table(struct out *out)
{
	out_string(out, "\n_rectrace_table() {\n\tcommands='");
	for (const GList *link = command_list(); link; link = link->next)
		out_printf(out, " %s", ((const struct command *)link->data)->name);
	out_string(out, "'\n\tcase $1 in\n");
	for (const GList *link = command_list(); link; link = link->next)
		put_command(out, link->data);
	out_string(out, "\tesac\n}\n");
}
