// Standard error: messages of one line, which may hold a user's text, and the progress bar.
#pragma once

#include "base/errors.h"

// Set by --quiet, which drops notes, warnings, hints and the bar.
extern bool quiet;

void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
void warn_user(const char *format, ...) G_GNUC_PRINTF(1, 2);

// For what --quiet must not drop: a verdict, or a failure that does not end the program at once.
void say_always(const char *format, ...) G_GNUC_PRINTF(1, 2);

// Ends the program with STATUS_ERROR.
_Noreturn void fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

// From now on, a message that quotes a command which reads traces, such as `rectrace info`, gives
// it these @paths. They are NULL-terminated.
void messages_name_traces(const char *const *paths);
// The same for @text that goes elsewhere. The caller frees the result.
char *with_traces_named(const char *text);

// Draws the bar, on a terminal and once the work has proved long. @done is from 0 to 1.
void progress_show(double done);

// Wipes the bar and keeps it away, because something else is about to use the terminal.
void progress_end(void);
