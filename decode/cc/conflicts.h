// A project's own flags that would falsify its trace.
#pragma once

#include "cc/command_line.h"

// Adds to @flags what undoes them. Ends the program, and names the flag, if nothing does.
void conflicts_resolve(GStrvBuilder *flags, const struct command_line *line, bool is_clang);

// Warns if --lines will record nothing. @macros are those that the compiler predefines.
void conflicts_warn_of_lines(const struct command_line *line, const char *macros);
