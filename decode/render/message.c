#include "render/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/sentences.h"
#include "base/shell.h"
#include "common/config/settings.h"

#define PROGRESS_DELAY_US 500000
#define PROGRESS_PERIOD_US 100000
#define PROGRESS_TEXT "reading [] 100%"

bool quiet;
static GString *traces; // each with a space before it; or NULL

static struct {
	int64_t due;
	volatile sig_atomic_t drawn;
	bool ended;
} progress;

// Safe in a signal handler.
static void progress_wipe(void)
{
	static const char wipe[] = "\r\033[K";

	if (progress.drawn)
		(void)!write(STDERR_FILENO, wipe, sizeof(wipe) - 1);
	progress.drawn = false;
}

static void wipe_and_obey(int number)
{
	int saved_errno = errno;

	progress_wipe();
	(void)raise(number);
	errno = saved_errno;
}

// Those that would end or stop the command, and so leave the bar above the shell's prompt.
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGTSTP };
	const struct sigaction once = { .sa_handler = wipe_and_obey,
					.sa_flags = SA_RESETHAND | SA_RESTART };
	struct sigaction old;

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &once, NULL);
}

// How wide a bar can be now, up to @most. A line that wraps could not be wiped, and a background
// job would draw over what the user types.
static int progress_room(int most)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize size;

	if (foreground > 0 && foreground != getpgrp())
		return 0;
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || !size.ws_col)
		return most;
	// The terminal may echo ^C after it.
	return MIN(most, size.ws_col - (int)sizeof(PROGRESS_TEXT "^C"));
}

void progress_show(double done)
{
	static const char bar[] = "==============================";
	int64_t now = g_get_monotonic_time();

	if (!progress.due) {
		progress.due = now + PROGRESS_DELAY_US;
		progress.ended |= !isatty(STDERR_FILENO) || !g_strcmp0(g_getenv("TERM"), "dumb");
	}
	if (quiet || progress.ended || now < progress.due)
		return;
	int width = progress_room(sizeof(bar) - 1);

	progress.due = now + PROGRESS_PERIOD_US;
	if (width <= 0)
		return;
	done = CLAMP(done, 0, 1);
	catch_signals();
	progress.drawn = true;
	(void)fprintf(stderr, "\rreading [%-*.*s] %3.0f%%", width, (int)(done * width), bar,
		      done * 100);
}

void progress_end(void)
{
	progress_wipe();
	progress.ended = true;
}

void messages_name_traces(const char *const *paths)
{
	traces = g_string_truncate(traces ?: g_string_new(NULL), 0);
	if (!paths[1] && !strcmp(paths[0], DEFAULT_TRACE))
		return;
	for (; *paths; paths++) {
		g_autofree char *word = shell_word(*paths);

		g_string_append_printf(traces, " %s", word);
	}
}

char *with_traces_named(const char *text)
{
	static const char *const commands[] = { "cover", "dump", "info", "report", "stacks" };
	GString *named = g_string_new(text);

	for (size_t i = 0; traces && i < G_N_ELEMENTS(commands); i++) {
		g_autofree char *bare = g_strconcat("`rectrace ", commands[i], NULL);
		g_autofree char *whole = g_strconcat(bare, traces->str, NULL);

		g_string_replace(named, bare, whole, 0);
	}
	return g_string_free(named, false);
}

// Takes over @raw.
static void put_message(const char *kind, char *raw)
{
	g_autofree char *named = with_traces_named(raw);
	g_autofree char *text = escape(named, ESCAPE_TERMINAL);

	progress_wipe();
	(void)fprintf(stderr, "rectrace: %s%s\n", kind, text);
	g_free(raw);
}

void say(const char *format, ...)
{
	if (!quiet)
		put_message("", FORMATTED(format));
}

void warn_user(const char *format, ...)
{
	if (!quiet)
		put_message("warning: ", FORMATTED(format));
}

void say_always(const char *format, ...)
{
	put_message("", FORMATTED(format));
}

void fail(const char *format, ...)
{
	put_message("error: ", FORMATTED(format));
	// Nothing is buffered in stdio, and what is still allocated is no leak.
	_exit(STATUS_ERROR);
}
