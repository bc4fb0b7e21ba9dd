#include "attach/session.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "attach/library.h"
#include "attach/obstacles.h"
#include "attach/standstill.h"
#include "base/each.h"
#include "base/units.h"
#include "common/base/file.h"
#include "common/base/now.h"
#include "instrument/choice.h"
#include "instrument/obstacle.h"
#include "instrument/server.h"
#include "launch/claim.h"
#include "render/message.h"

// The largest libraries take some seconds to plan.
#define READY_PATIENCE_SECONDS 300
#define END_PATIENCE_MS 30000
#define DEATH_PATIENCE_MS 10000
#define THREADS_PATIENCE_MS 2000
#define NS_PER_MS 1000000

// They are blocked throughout. One that stopped rectrace would keep the program's threads still.
static int catch_signals(void)
{
	sigset_t ending, all;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	all = ending;
	sigaddset(&all, SIGCHLD);
	sigaddset(&all, SIGTSTP);
	sigprocmask(SIG_BLOCK, &all, NULL);
	(void)signal(SIGCHLD, SIG_DFL);
	(void)signal(SIGPIPE, SIG_IGN);
	return signalfd(-1, &ending, SFD_CLOEXEC);
}

static bool decide_to_instrument(const struct session *session, const struct process *process,
				 const struct modules *modules)
{
	g_autofree char *patching = proc_variable(process->pid, "REC_PATCH");
	bool is_own = library_is_programs_own(modules), instruments = choice_is_made() || !is_own;
	struct settings theirs;
	char problem[PROBLEM_MAX];

	choice_parse(is_own ? NULL : "main");
	library_check(process, modules, instruments);
	settings_init(&theirs);
	if (patching)
		settings_apply(&theirs, setting_find("patch"), "", patching, problem);
	if (instruments && !(theirs.patch && session->settings->patch))
		refuse(process->pid, "%s", obstacle_of_patch_off());
	return instruments;
}

static void put_string(struct buffer *out, const char *string)
{
	buffer_put_varint(out, strlen(string) + 1);
	buffer_put(out, string, strlen(string) + 1);
}

// The process has a working folder of its own.
static char *resolve(const struct setting *setting, const char *value)
{
	if (strcmp(setting->name, "filter") != 0 || *value != '@')
		return g_strdup(value);

	g_autofree char *path = g_canonicalize_filename(value + 1, NULL);

	return g_strconcat("@", path, NULL);
}

static void send_settings(struct channel *channel, const struct session *session,
			  const struct server *server)
{
	AUTO_BUFFER struct buffer packet = { 0 };
	char run[OUTPUT_PATH_TEXT_MAX];

	output_path_format(&session->target, run);
	buffer_put(&packet, &(uint64_t){ ATTACH_SETTINGS }, sizeof(uint64_t));
	put_string(&packet, server ? server_name(server) : "");
	put_string(&packet, run);
	for (const struct setting *row = setting_table; row < setting_table + setting_count;
	     row++) {
		const char *given = g_getenv(row->variable);
		g_autofree char *value = given && *given ? resolve(row, given) : NULL;

		if (value) {
			put_string(&packet, row->name);
			put_string(&packet, value);
		}
	}
	if (packet.failed || packet.size > ATTACH_PACKET_MAX)
		fail("the settings are too long; put the filter in a file, and give --filter "
		     "@FILE");
	channel_send(channel, packet.data, packet.size);
}

// Prints the library's messages meanwhile. @signals may be -1. Return: whether the session is gone.
static bool listen_for(struct channel *channel, int signals, uint64_t duration_ns)
{
	uint64_t start = clock_now_ns();

	for (uint64_t waited = 0; !duration_ns || waited < duration_ns;
	     waited = clock_now_ns() - start) {
		struct pollfd wanted[] = { { channel->socket, POLLIN }, { signals, POLLIN } };
		uint64_t left = duration_ns - waited;
		struct timespec patience = { (time_t)(left / NS_PER_SECOND),
					     (long)(left % NS_PER_SECOND) };

		if (ppoll(wanted, ARRAY_SIZE(wanted), duration_ns ? &patience : NULL, NULL) <= 0)
			continue;
		if (!wanted[0].revents)
			break;
		if (!channel_receive(channel))
			return true;
		channel_print_notes(channel);
	}
	return false;
}

static bool has_librec_threads(const struct process *process)
{
	g_autoptr(GArray) threads = process_threads(process);

	EACH_ELEMENT (pid_t, tid, threads) {
		g_autofree char *name = proc_read(*tid, "comm");

		if (*tid != process->pid && name && g_str_has_prefix(name, "librec"))
			return true;
	}
	return false;
}

// The kernel lists a thread for a moment after it has been joined.
static void await_threads(const struct process *process)
{
	for (int waited = 0; waited < THREADS_PATIENCE_MS && has_librec_threads(process); waited++)
		sleep_us(1000);
}

// The session's socket closes just before its thread ends, or while the whole process does.
// Unasked, it does so only in a death or an exec.
static struct ending await_end(const struct process *process, pid_t session_tid, bool was_asked,
			       uint64_t mapped)
{
	for (int waited = 0; waited < DEATH_PATIENCE_MS; waited++) {
		if (process_await_end(process, waited > 0))
			return process_ending(process);
		if (proc_state(session_tid) != 'X')
			continue;

		bool has_same_image = process_read(process, mapped, &(char){ 0 }, 1);
		g_autoptr(GArray) areas = process_areas(process);

		if (has_same_image && was_asked) {
			await_threads(process);
			break;
		}
		if (!has_same_image && areas->len)
			return (struct ending){ ENDING_EXECUTED };
	}
	return (struct ending){ ENDING_UNKNOWN };
}

// What loading the library has cost the program.
struct loan {
	int64_t held_us;
	bool held_all; // since it had only that thread
};

static struct human human_us(int64_t microseconds)
{
	return human_time((uint64_t)microseconds * 1000, false);
}

static void announce(const struct session *session, int64_t still_us, struct loan loan)
{
	g_autofree char *name = proc_read(session->pid, "comm");
	struct human one_thread =
		human_printf(" (one thread for %s more)", human_us(loan.held_us).text);

	say("attached to %d (%s), which stood still for %s%s; recording %s%s", session->pid,
	    name ? g_strchomp(name) : "gone",
	    human_us(still_us + (loan.held_all ? loan.held_us : 0)).text,
	    loan.held_all ? "" : one_thread.text, session->duration_ns ? "for " : "until Ctrl-C",
	    session->duration_ns ? human_time(session->duration_ns, false).text : "");
}

// Return: how the process ended, if it did and that is known.
static struct ending record(const struct session *session, struct channel *channel,
			    struct modules *modules, int signals, struct loan loan)
{
	const struct process *process = channel->process;
	pid_t session_tid = (pid_t)channel->packet.ready.tid;

	announce(session, standstill_run(channel, modules), loan);
	channel_print_notes(channel);

	bool has_hung_up = listen_for(channel, signals, session->duration_ns);

	shutdown(channel->socket, SHUT_WR);
	if (!has_hung_up && !listen_for(channel, -1, (uint64_t)END_PATIENCE_MS * NS_PER_MS))
		fail("process %d has not answered for %d seconds; once it runs again, it will "
		     "finish %s and take the patches out by itself",
		     process->pid, END_PATIENCE_MS / 1000, session->target.path);
	return await_end(process, session_tid, !has_hung_up,
			 modules_named(modules, LIBC_NAME)->start);
}

void session_run(struct session *session)
{
	AUTO_CLOSE int signals = catch_signals();
	struct process process;
	struct channel channel;

	obstacles_open(&process, session->pid, session->ignores_seccomp);

	struct modules *modules = modules_create(&process);
	bool instruments = decide_to_instrument(session, &process, modules);

	claim_init(&session->target, session->settings, session->pid);

	g_autofree char *folder = g_path_get_dirname(session->target.path);

	obstacles_check_path(&process, folder, "name another path with -o");

	struct server *server = instruments ? server_start() : NULL;

	channel_init(&channel, &process);

	struct loan loan = { .held_all = proc_status_number(session->pid, "Threads") == 1 };

	loan.held_us = library_call(&process, modules, instruments, channel.name);
	channel_accept(&channel);
	send_settings(&channel, session, server);
	channel_await(&channel, READY_PATIENCE_SECONDS);
	session->known.ending = record(session, &channel, modules, signals, loan);
	session->known.ending.end_ns = clock_now_ns();
	session->known.pid =
		session->known.ending.kind == ENDING_UNKNOWN ? 0 : (uint64_t)session->pid;
	if (server) {
		g_array_unref(server_stop(server));
		choice_warn_of_unused();
		session->known.choice = choice_text();
	}
	channel_deinit(&channel);
	modules_destroy(modules);
	close(process.memory);
	close(process.handle);
}
