#pragma once

/*
 * Writes "librec: ..." to standard error as one line, with control characters replaced.
 * Context: a thread of the program, inside a guard. The flusher has no standard error.
 */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));
