// --help, from the tables of commands and flags.
#pragma once

#include "cli/command.h"

#define HELP_USAGE "rectrace COMMAND [FLAG...] [TRACE...]"
#define HELP_SUMMARY "Records programs that use librec, and reads their traces"
#define HELP_STATUS "0 done, 1 a difference or a failed threshold, 2 an error."
#define HELP_VERSION "`rectrace --version` prints the version."

extern const struct example *const overview_examples;

// "rectrace tree [FLAG...] [TRACE...]" and "-o, --output FILE". The caller frees them.
char *help_usage(const struct command *command);
char *help_term(const struct flag *flag);

enum status help_overview(void);
enum status help_command(const struct command *command);
