#include "instrument/server.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "common/base/file.h"
#include "common/format/schema.h"
#include "common/plan/plan.h"
#include "common/plan/request.h"
#include "instrument/args.h"
#include "instrument/choice.h"
#include "plan/planner.h"
#include "render/message.h"

#define WORKERS_MAX 16
#define LEFT_MAX 10000
// For a process that has been stopped in the middle of a request.
#define PATIENCE_SECONDS 60
// Processes of other users wait apart, and only briefly, so that they hold up nobody else.
#define STRANGER_PATIENCE_SECONDS 1
#define STRANGERS_MAX 64
#define OF_STRANGER "it was loaded by a process of another user"

struct server {
	char name[PLANNER_NAME_MAX];
	int socket;
	pthread_t thread;
	GMutex lock;
	GArray *left; // struct child_entry: those that ran a program without the agent
};

static void put_refusal(struct buffer *out, const char *reason)
{
	struct text parts[PLAN_PARTS] = { [PLAN_REFUSAL] = text_of(reason) };

	plan_put(out, (struct plan_head){ 0 }, parts);
}

static void put_answer(struct buffer *out, const struct plan_request *request, int file)
{
	g_autoptr(GMappedFile) mapped =
		file < 0 ? NULL : g_mapped_file_new_from_fd(file, false, NULL);
	struct text bytes = { 0 };

	if (mapped)
		bytes = (struct text){ g_mapped_file_get_contents(mapped),
				       g_mapped_file_get_length(mapped) };

	unsigned wishes = choice_wishes(request, bytes);
	struct loaded_file loaded = { request->path,
				      file,
				      bytes,
				      choice_can_trace(request->path),
				      choice_is_rebuilt(bytes),
				      choice_hops() };

	if (wishes && !mapped)
		put_refusal(out, "its file cannot be read, or was replaced after it was loaded");
	else if (mapped)
		args_get_plan(out, &loaded, wishes);
	if (!out->failed)
		return;
	buffer_deinit(out);
	put_refusal(out, "rectrace had no memory for its plan");
}

// Return: whether @request was only word of an exec.
static bool note_exec(struct server *server, int connection, const struct plan_request *request)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (!request->exec_error)
		return false;
	g_mutex_lock(&server->lock);
	if (server->left->len < LEFT_MAX &&
	    !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		g_array_append_vals(
			server->left,
			&(struct child_entry){ 0, (uint64_t)peer.pid, request->exec_error }, 1);
	g_mutex_unlock(&server->lock);
	return true;
}

static void serve(void *data, void *server)
{
	static const struct timeval patience = { PATIENCE_SECONDS };
	AUTO_CLOSE int connection = GPOINTER_TO_INT(data) - 1, file = -1;
	AUTO_BUFFER struct buffer answer = { 0 };
	struct plan_request request;

	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!plan_request_receive(connection, &request, &file) ||
	    note_exec(server, connection, &request))
		return;
	if (!*request.real_path && !realpath(request.path, request.real_path))
		*request.real_path = '\0';
	put_answer(&answer, &request, file);
	file_write(connection, buffer_text(&answer));
}

static void refuse(int connection, const char *reason)
{
	AUTO_BUFFER struct buffer answer = { 0 };

	put_refusal(&answer, reason);
	send(connection, answer.data, answer.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Nothing is planned or opened for it. Its loader is not diverted either, so it will not ask about
// the modules that it loads later.
static void serve_stranger(void *data, void *server)
{
	static const struct timeval patience = { STRANGER_PATIENCE_SECONDS };
	AUTO_CLOSE int connection = GPOINTER_TO_INT(data) - 1;
	struct plan_request request;

	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (!plan_request_receive(connection, &request, NULL)) {
		refuse(connection, OF_STRANGER);
		return;
	}
	if (note_exec(server, connection, &request))
		return;

	unsigned wishes = choice_wishes(&request, (struct text){ 0 });

	if (wishes & ~(unsigned)WISH_DIVERSIONS)
		refuse(connection, OF_STRANGER);
	else if (wishes && choice_may_name_libraries())
		refuse(connection, "a process of another user may have loaded more modules");
}

static void hand_over(struct server *server, GThreadPool **pool, GFunc work, int connection)
{
	if (!*pool)
		*pool = g_thread_pool_new(work, server, WORKERS_MAX, false, NULL);
	g_thread_pool_push(*pool, GINT_TO_POINTER(connection + 1), NULL);
}

// Until the first request this takes no lock, so the main thread may fork.
static void *accept_requests(void *argument)
{
	struct server *server = argument;
	GThreadPool *workers = NULL, *for_strangers = NULL;
	int connection;

	while ((connection = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0 ||
	       errno != EINVAL) {
		if (connection < 0) {
			sleep_us(1000); // descriptors have run out, or the peer has gone
			continue;
		}
		if (peer_is_trusted(connection)) {
			hand_over(server, &workers, serve, connection);
		} else if (!for_strangers ||
			   g_thread_pool_unprocessed(for_strangers) < STRANGERS_MAX) {
			hand_over(server, &for_strangers, serve_stranger, connection);
		} else {
			refuse(connection, OF_STRANGER);
			close(connection);
		}
	}
	if (for_strangers)
		g_thread_pool_free(for_strangers, false, true);
	if (workers)
		g_thread_pool_free(workers, false, true);
	return NULL;
}

struct server *server_start(void)
{
	struct server *server = g_new0(struct server, 1);
	g_autofree char *random = g_uuid_string_random();
	struct sockaddr_un address;
	sigset_t all, old;

	server->left = g_array_new(false, false, sizeof(struct child_entry));
	g_snprintf(server->name, sizeof(server->name), "librec-%s", random);

	socklen_t size = abstract_address(&address, server->name);

	server->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (server->socket < 0 || bind(server->socket, (struct sockaddr *)&address, size) ||
	    listen(server->socket, SOMAXCONN))
		fail("cannot open a socket for the program to get its plans from: %s",
		     g_strerror(errno));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	int error = pthread_create(&server->thread, NULL, accept_requests, server);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error)
		fail("cannot start a thread: %s", g_strerror(error));
	return server;
}

const char *server_name(const struct server *server)
{
	return server->name;
}

GArray *server_stop(struct server *server)
{
	GArray *left = server->left;

	shutdown(server->socket, SHUT_RDWR);
	pthread_join(server->thread, NULL);
	close(server->socket);
	g_free(server);
	return left;
}
