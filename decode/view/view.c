// rectrace view: serves the page from the traces themselves.
#include <malloc.h>
#include <signal.h>

#include "cli/reading.h"
#include "render/message.h"
#include "render/out.h"
#include "view/server.h"

#define ARENAS_MAX 4
#define KEPT_BLOCK_MAX (4 << 20)

static const char *port_given;
static bool no_open;

static const struct flag view_flags[] = {
	{ "port", "N", FLAG_TEXT, &port_given, "Listen on this port; by default, on any free one" },
	{ "no-open", NULL, FLAG_SWITCH, &no_open, "Only print the address, and open no browser" },
	{ 0 },
};

static uint16_t chosen_port(void)
{
	guint64 port = 0;

	if (port_given && !g_ascii_string_to_unsigned(port_given, 10, 0, UINT16_MAX, &port, NULL))
		fail("--port: expected a number up to %d, not '%s'", UINT16_MAX, port_given);
	return (uint16_t)port;
}

static void unblock_signals(void *signals)
{
	sigprocmask(SIG_UNBLOCK, signals, NULL);
	(void)signal(SIGPIPE, SIG_DFL);
	(void)signal(SIGXFSZ, SIG_DFL);
	// Ctrl-C is for the server alone.
	setsid();
}

static void open_browser(uint16_t port, const char *path, sigset_t *blocked)
{
	g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u%s", port, path);
	const char *chosen = g_getenv("BROWSER");
	const char *command[] = { chosen && *chosen ? chosen : "xdg-open", url, NULL };
	g_autoptr(GError) error = NULL;

	if (command[0] != chosen && !g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY"))
		say("there is no display here; open the address after `ssh -L %u:127.0.0.1:%u %s`",
		    port, port, g_get_host_name());
	else if (!g_spawn_async(NULL, (char **)command, NULL,
				G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
					G_SPAWN_STDERR_TO_DEV_NULL,
				unblock_signals, blocked, NULL, &error))
		warn_user("%s; open the address yourself, or set BROWSER", error->message);
}

// Each connection has a thread, and each chunk that is read takes a few MiB for a moment. So those
// blocks are kept for the next, but not in an arena for every thread.
static void tune_allocator(void)
{
	mallopt(M_ARENA_MAX, ARENAS_MAX);
	mallopt(M_MMAP_THRESHOLD, KEPT_BLOCK_MAX);
	mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BLOCK_MAX);
}

static enum status view_run(char **paths)
{
	struct run_options options = run_options_given();

	options.columns = 0; // the page is no terminal
	uint16_t port = chosen_port();
	g_autoptr(out_t) out = out_open(NULL);
	struct server server;
	sigset_t endings;
	int ending;

	tune_allocator();
	g_unsetenv("DEBUGINFOD_URLS");
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	options.lines = options.offline = true;

	struct sources *sources = sources_create(paths_or_default(paths), options);

	pthread_sigmask(SIG_BLOCK, &endings, NULL);
	sources_start(sources);
	server_init(&server, sources);

	struct http_server *http = http_start(&port, server_handle, &server);

	out_printf(out, "http://127.0.0.1:%u%s\n", port, server.home);
	out_flush(out);
	if (!no_open)
		open_browser(port, server.ticket, &endings);
	say("serving until Ctrl-C");
	sigwait(&endings, &ending);
	pthread_sigmask(SIG_UNBLOCK, &endings, NULL);
	http_stop(http);
	server_deinit(&server);
	sources_destroy(sources);
	return STATUS_DONE;
}

COMMAND(view, .operands = "[TRACE...]", .summary = "Look through a trace of any size in a browser",
	.details = "It serves a timeline, a flame graph and a report on 127.0.0.1, and follows a "
		   "program that is still running. The first line of output is the address, which "
		   "holds a random token.",
	.flags = FLAG_TABLES(view_flags, debug_flags),
	.examples = EXAMPLES({ "view", "Open ./trace.rtrace in the browser." },
			     { "view --port 8300 --no-open",
			       "Serve it for `ssh -L 8300:127.0.0.1:8300` from another machine." }),
	.run = view_run);
