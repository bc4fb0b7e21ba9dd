// The gdb commands that run a recorded program again, and stop it at one of its tokens.
#pragma once

#include "compare/align.h"
#include "symbols/code.h"

/**
 * gdb_command() - Where one @side of @difference is to be seen: at the call or block that it goes
 * on with or, if it has none, at the call that both were in.
 * Return: the words that start gdb, to g_strfreev(), or NULL if there is no telling it where.
 */
char **gdb_command(const struct comparison *comparison, struct codes *codes,
		   const struct difference *difference, int side);
