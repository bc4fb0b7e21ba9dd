#include "instrument/server.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "common/base/file.h"
#include "common/plan/plan.h"
#include "common/plan/request.h"
#include "instrument/args.h"
#include "instrument/choice.h"
#include "render/message.h"

#define WORKERS_MAX 16
// For a process that has been stopped in the middle of a request.
#define PATIENCE_SECONDS 60

struct server {
	char name[PLANNER_NAME_MAX];
	int socket;
	pthread_t thread;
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

	unsigned wishes = choice_wishes(request->path, request->is_program, bytes);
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

static void serve(void *data, void *unused)
{
	static const struct timeval patience = { PATIENCE_SECONDS };
	AUTO_CLOSE int connection = GPOINTER_TO_INT(data) - 1, file = -1;
	AUTO_BUFFER struct buffer answer = { 0 };
	struct plan_request request;

	(void)unused;
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!plan_request_receive(connection, &request, &file))
		return;
	put_answer(&answer, &request, file);
	file_write(connection, buffer_text(&answer));
}

// Until the first request this takes no lock, so the main thread may fork.
static void *accept_requests(void *argument)
{
	const struct server *server = argument;
	GThreadPool *workers = NULL;
	int connection;

	while ((connection = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0 ||
	       errno != EINVAL) {
		if (connection < 0) {
			sleep_us(1000); // descriptors have run out, or the peer has gone
			continue;
		}
		if (!peer_is_trusted(connection)) {
			AUTO_BUFFER struct buffer answer = { 0 };

			put_refusal(&answer, "it was loaded by a process of another user");
			send(connection, answer.data, answer.size, MSG_DONTWAIT | MSG_NOSIGNAL);
			close(connection);
			continue;
		}
		if (!workers)
			workers = g_thread_pool_new(serve, NULL, WORKERS_MAX, false, NULL);
		g_thread_pool_push(workers, GINT_TO_POINTER(connection + 1), NULL);
	}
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

void server_stop(struct server *server)
{
	shutdown(server->socket, SHUT_RDWR);
	pthread_join(server->thread, NULL);
	close(server->socket);
	g_free(server);
}
