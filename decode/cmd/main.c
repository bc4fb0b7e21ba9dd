#include <locale.h>

#include "cli/help.h"
#include "cli/version.h"
#include "render/message.h"
#include "render/out.h"

static enum status show_version(void)
{
	g_autoptr(out_t) out = out_open(NULL);

	out_string(out, "rectrace " RECTRACE_VERSION "\n");
	return STATUS_DONE;
}

int main(int argc, char **argv)
{
	// Only the character set follows the locale: numbers are for programs to read too.
	(void)setlocale(LC_CTYPE, "");
	for (; argc > 1 && (!strcmp(argv[1], "-q") || !strcmp(argv[1], "--quiet")); argc--, argv++)
		quiet = true;
	if (argc < 2)
		fail("no command given; try `rectrace record -- PROGRAM`, or `rectrace --help`");
	if (!strcmp(argv[1], "--version"))
		return (int)show_version();
	if (asks_for_help(argv[1]) || !strcmp(argv[1], "help"))
		return (int)(argc > 2 ? help_command(command_find(argv[2])) : help_overview());

	const struct command *command = command_find(argv[1]);

	return (int)(command_parse(command, argv + 2) ? command->run(argv + 2)
						      : help_command(command));
}
