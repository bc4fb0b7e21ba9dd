// libmicrohttpd is loaded on demand: it brings a TLS library, which would slow down the start of
// every other command.
#include "view/http.h"

#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>

#include "render/message.h"

#define LIBRARY "libmicrohttpd.so.12"
#define CONNECTIONS_MAX 32u
#define REQUEST_BYTES_MAX ((size_t)32 << 10)
#define IDLE_SECONDS 60u
#define ARGUMENTS_MAX 16

#define FUNCTIONS(X)                   \
	X(start_daemon)                \
	X(stop_daemon)                 \
	X(get_connection_info)         \
	X(get_connection_values_n)     \
	X(lookup_connection_value)     \
	X(create_response_from_buffer) \
	X(add_response_header)         \
	X(queue_response)              \
	X(destroy_response)

#define DECLARE(name) __typeof__(MHD_##name) *name;
#define LOAD(name) *(void **)&server->name = load(library, "MHD_" #name);

struct http_server {
	FUNCTIONS(DECLARE)
	struct MHD_Daemon *daemon;
	http_handler *handle;
	void *data;
};

static void *load(void *library, const char *name)
{
	void *function = library ? dlsym(library, name) : NULL;

	if (!function)
		fail("view needs libmicrohttpd: %s. Install it (libmicrohttpd12 on Debian), or "
		     "make a page with `rectrace export -o trace.html`",
		     dlerror());
	return function;
}

static enum MHD_Result take_argument(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind,
				     const char *key, size_t key_size, const char *value,
				     size_t value_size)
{
	GHashTable **arguments = data;

	if (value && strlen(key) == key_size && strlen(value) == value_size &&
	    g_hash_table_size(*arguments) < ARGUMENTS_MAX &&
	    g_hash_table_insert(*arguments, (void *)key, (void *)value))
		return MHD_YES;
	g_clear_pointer(arguments, g_hash_table_unref);
	return MHD_NO;
}

static enum MHD_Result reply(const struct http_server *server, struct MHD_Connection *connection,
			     const struct exchange *exchange)
{
	const char *const headers[][2] = {
		{ "Content-Type", exchange->type },
		{ "Location", exchange->location },
		{ "Cache-Control", "no-store" },
		{ "Content-Security-Policy", "frame-ancestors 'none'" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Referrer-Policy", "no-referrer" },
		{ "X-Content-Type-Options", "nosniff" },
	};
	struct MHD_Response *response = server->create_response_from_buffer(
		exchange->body->len, exchange->body->str, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
		if (headers[i][1])
			server->add_response_header(response, headers[i][0], headers[i][1]);

	enum MHD_Result result = server->queue_response(connection, exchange->status, response);

	server->destroy_response(response);
	return result;
}

static enum MHD_Result take_request(void *data, struct MHD_Connection *connection, const char *path,
				    const char *method, G_GNUC_UNUSED const char *version,
				    G_GNUC_UNUSED const char *upload, size_t *upload_size,
				    void **state)
{
	const struct http_server *server = data;

	// A reply at the first call closes the connection, which suits only a refusal.
	if (!*state && !strcmp(method, "GET")) {
		*state = data;
		return MHD_YES;
	}
	if (*upload_size)
		return MHD_NO;

	g_autoptr(GString) body = g_string_new(NULL);
	struct exchange exchange = {
		.method = method,
		.path = path,
		.host = server->lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
		.arguments = g_hash_table_new(g_str_hash, g_str_equal),
		.socket = server->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				  ->connect_fd,
		.body = body,
	};

	server->get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_argument,
					&exchange.arguments);
	server->handle(server->data, &exchange);
	g_clear_pointer(&exchange.arguments, g_hash_table_unref);
	return reply(server, connection, &exchange);
}

static int listen_on(uint16_t *port)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
	socklen_t size = sizeof(address);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, CONNECTIONS_MAX) ||
	    getsockname(fd, (struct sockaddr *)&address, &size))
		fail("cannot listen on 127.0.0.1:%u: %s%s", *port, g_strerror(errno),
		     *port ? "; choose another --port, or leave it out for any free one" : "");
	*port = ntohs(address.sin_port);
	return fd;
}

struct http_server *http_start(uint16_t *port, http_handler *handle, void *data)
{
	struct http_server *server = g_new(struct http_server, 1);
	void *library = dlopen(LIBRARY, RTLD_NOW);

	FUNCTIONS(LOAD)
	server->handle = handle;
	server->data = data;
	server->daemon = server->start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, take_request, server, MHD_OPTION_LISTEN_SOCKET, listen_on(port),
		MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		REQUEST_BYTES_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	if (!server->daemon)
		fail("cannot start the server: %s", g_strerror(errno));
	return server;
}

void http_stop(struct http_server *server)
{
	server->stop_daemon(server->daemon);
	g_free(server);
}

bool exchange_is_abandoned(void *exchange)
{
	struct pollfd socket = { ((const struct exchange *)exchange)->socket, POLLRDHUP };

	return poll(&socket, 1, 0) > 0;
}
