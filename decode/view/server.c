#include "view/server.h"

#include <errno.h>
#include <sys/random.h>

#include "render/message.h"
#include "view/request.h"

#define LONG_ANSWERS_MAX 3
#define TURN_WAIT_US 50000

enum {
	HTTP_OK = 200,
	HTTP_SEE_OTHER = 303,
	HTTP_BAD_REQUEST = 400,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_BAD_METHOD = 405,
};

static const struct route {
	const char *path;
	void (*answer)(struct request *request);
	bool is_long; // it may read the whole run
} routes[] = {
	{ "", answer_page },
	{ "run", answer_run },
	{ "window", answer_window },
	{ "marks", answer_marks },
	{ "call", answer_call },
	{ "find", answer_find },
	{ "link", answer_link },
	{ "values", answer_values, true },
	{ "explain", answer_explain, true },
	{ "summary", answer_summary, true },
};

static void make_secret(char path[TOKEN_SIZE + 3])
{
	char bytes[TOKEN_SIZE / 2];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		fail("cannot make a random token: %s", g_strerror(errno));

	g_autofree char *token = text_to_hex((struct text){ bytes, sizeof(bytes) });

	g_snprintf(path, TOKEN_SIZE + 3, "/%s/", token);
}

void server_init(struct server *server, struct sources *sources)
{
	*server = (struct server){ sources, .turns = g_async_queue_new() };
	make_secret(server->home);
	make_secret(server->ticket);
	for (int i = 0; i < LONG_ANSWERS_MAX; i++)
		g_async_queue_push(server->turns, server);
}

void server_deinit(struct server *server)
{
	g_async_queue_unref(server->turns);
}

// It takes as long wherever the first difference is.
static bool begins_with_secret(const char *path, const char *secret)
{
	size_t size = strlen(secret);
	unsigned differences = 0;

	if (strlen(path) < size)
		return false;
	for (size_t i = 0; i < size; i++)
		differences |= (unsigned)(path[i] ^ secret[i]);
	return !differences;
}

// A web site whose name resolves to this machine sends that name. The port is free, since the near
// end of a tunnel may have another.
static bool is_local(const char *host)
{
	return host && g_regex_match_simple("^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:[0-9]{1,5})?$",
					    host, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0);
}

static void refuse(struct exchange *exchange, unsigned status, const char *why)
{
	exchange->status = status;
	exchange->type = "text/plain; charset=utf-8";
	page_shown(g_string_truncate(exchange->body, 0), text_of(why));
	g_string_append_c(exchange->body, '\n');
}

static void answer(struct server *server, struct exchange *exchange, const struct route *route)
{
	if (route->answer == answer_run)
		sources_refresh(server->sources);

	g_autoptr(source_t) source = sources_latest(server->sources);
	struct request request = { exchange->arguments, source, query_create(source->run),
				   out_open_memory(exchange->body) };

	request.query->walker.canceller = (struct canceller){ exchange_is_abandoned, exchange };
	route->answer(&request);
	out_close(request.out);
	exchange->status = HTTP_OK;
	exchange->type = *route->path ? "application/json" : "text/html; charset=utf-8";
	// A client that has closed only its own half must not take a part for the whole.
	if (exchange_is_abandoned(exchange))
		request_refuse(&request, "the request was given up");
	if (request.error)
		refuse(exchange, HTTP_BAD_REQUEST, request.error->message);
	g_clear_error(&request.error);
	query_destroy(request.query);
}

static void answer_in_turn(struct server *server, struct exchange *exchange,
			   const struct route *route)
{
	while (!g_async_queue_timeout_pop(server->turns, TURN_WAIT_US)) {
		if (exchange_is_abandoned(exchange)) {
			refuse(exchange, HTTP_BAD_REQUEST, "the request was given up");
			return;
		}
	}
	answer(server, exchange, route);
	g_async_queue_push(server->turns, server);
}

static const struct route *route_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (!strcmp(path, routes[i].path))
			return &routes[i];
	return NULL;
}

static bool takes_ticket(struct server *server, const char *path)
{
	// Relaxed: it only picks one winner.
	return begins_with_secret(path, server->ticket) &&
	       !atomic_exchange_explicit(&server->ticket_is_spent, true, memory_order_relaxed);
}

void server_handle(void *data, struct exchange *exchange)
{
	struct server *server = data;
	const struct route *route;

	if (!is_local(exchange->host)) {
		refuse(exchange, HTTP_FORBIDDEN, "the Host must be 127.0.0.1 or localhost");
	} else if (strcmp(exchange->method, "GET") != 0) {
		refuse(exchange, HTTP_BAD_METHOD, "only GET is served");
	} else if (takes_ticket(server, exchange->path)) {
		refuse(exchange, HTTP_SEE_OTHER, server->home);
		exchange->location = server->home;
	} else if (!begins_with_secret(exchange->path, server->home)) {
		refuse(exchange, HTTP_FORBIDDEN,
		       "use the whole address that `rectrace view` printed");
	} else if (!(route = route_of(exchange->path + strlen(server->home)))) {
		refuse(exchange, HTTP_NOT_FOUND, "there is no such page");
	} else if (!exchange->arguments) {
		refuse(exchange, HTTP_BAD_REQUEST, "the query is malformed");
	} else if (route->is_long) {
		answer_in_turn(server, exchange, route);
	} else {
		answer(server, exchange, route);
	}
}
