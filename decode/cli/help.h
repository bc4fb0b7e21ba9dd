// --help, from the tables of commands and flags.
#pragma once

#include "cli/command.h"

bool asks_for_help(const char *word);
enum status help_overview(void);
enum status help_command(const struct command *command);
