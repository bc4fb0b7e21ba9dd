#include "cli/message.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/escape.h"

#define PROGRESS_DELAY_US 500000
#define PROGRESS_PERIOD_US 100000

static struct {
	int64_t due;
	bool drawn, ended;
} progress;

static GPtrArray *diverted;

static void progress_wipe(void)
{
	if (progress.drawn)
		(void)fputs("\r\033[K", stderr);
	progress.drawn = false;
}

void progress_show(double done)
{
	static const char bar[] = "==============================";
	const int width = sizeof(bar) - 1;
	int64_t now = g_get_monotonic_time();

	if (!progress.due) {
		progress.due = now + PROGRESS_DELAY_US;
		progress.ended |= !isatty(STDERR_FILENO) || !g_strcmp0(g_getenv("TERM"), "dumb");
	}
	if (progress.ended || now < progress.due)
		return;
	done = CLAMP(done, 0, 1);
	(void)fprintf(stderr, "\rreading [%-*.*s] %3.0f%%", width, (int)(done * width), bar,
		      done * 100);
	progress.drawn = true;
	progress.due = now + PROGRESS_PERIOD_US;
}

void progress_end(void)
{
	progress_wipe();
	progress.ended = true;
}

void messages_divert(GPtrArray *list)
{
	diverted = list;
}

G_GNUC_PRINTF(2, 0) static void put_message(const char *kind, const char *format, va_list arguments)
{
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	g_autofree char *text = escape(raw, ESCAPE_TERMINAL);

	if (diverted) {
		g_ptr_array_add(diverted, g_steal_pointer(&raw));
		return;
	}
	progress_wipe();
	(void)fprintf(stderr, "rectrace: %s%s\n", kind, text);
}

#define PUT_MESSAGE(kind, format)                     \
	do {                                          \
		va_list arguments;                    \
		va_start(arguments, format);          \
		put_message(kind, format, arguments); \
		va_end(arguments);                    \
	} while (0)

void say(const char *format, ...)
{
	PUT_MESSAGE("", format);
}

void warn_user(const char *format, ...)
{
	PUT_MESSAGE("warning: ", format);
}

void fail(const char *format, ...)
{
	PUT_MESSAGE("error: ", format);
	// Nothing is buffered in stdio, and what is still allocated is no leak.
	_exit(STATUS_ERROR);
}
