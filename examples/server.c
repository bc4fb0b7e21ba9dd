// A key-value server on loopback, with its own clients for load. It has a planted fault: one write
// in tens of thousands compacts the journal while it holds the table's lock, and every other
// request queues up behind it. docs/latency.md finds it.
//
//	rectrace record --sched --locks --trigger 'request>100ms' -- server
#include <arpa/inet.h>
#include <errno.h>
#include <librec.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CLIENTS 4
#define KEYS 4096
#define WRITE_EVERY 4
#define MESSAGE_SIZE 32 // of a request and of a reply: text, padded with zeroes

struct request {
	bool writes;
	unsigned long key, value;
};

static unsigned long requests = 200000, stall_ms = 250;
static struct sockaddr_in address = { .sin_family = AF_INET };
static int listener;

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long table[KEYS], journal_entries;

static void check(bool ok, const char *what)
{
	if (ok)
		return;
	perror(what);
	exit(EXIT_FAILURE);
}

static bool receive(int fd, char message[MESSAGE_SIZE])
{
	bool whole = recv(fd, message, MESSAGE_SIZE, MSG_WAITALL) == MESSAGE_SIZE;

	message[MESSAGE_SIZE - 1] = '\0';
	return whole;
}

static void transmit(int fd, const char message[MESSAGE_SIZE])
{
	check(send(fd, message, MESSAGE_SIZE, MSG_NOSIGNAL) == MESSAGE_SIZE, "send");
}

// The sleep stands for rewriting a file.
static void compact(void)
{
	SPAN_SCOPE("compact");
	struct timespec pause = { (time_t)(stall_ms / 1000), (long)(stall_ms % 1000 * 1000000) };

	rec_log(REC_INFO, "compacting {} entries", journal_entries);
	nanosleep(&pause, NULL);
	journal_entries = 0;
}

static void journal_append(void)
{
	SPAN_SCOPE("journal_append");
	// Full once in a run, three fifths of the way through.
	if (++journal_entries > requests / WRITE_EVERY * 3 / 5)
		compact();
}

static void store(const struct request *request)
{
	SPAN_SCOPE("store");
	pthread_mutex_lock(&table_lock);
	table[request->key] = request->value;
	journal_append();
	pthread_mutex_unlock(&table_lock);
}

static void look_up(struct request *request)
{
	SPAN_SCOPE("look_up");
	pthread_mutex_lock(&table_lock);
	request->value = table[request->key];
	pthread_mutex_unlock(&table_lock);
}

// "GET KEY" or "PUT KEY VALUE"
static struct request parse(const char *message)
{
	SPAN_SCOPE("parse");
	struct request request = { .writes = !strncmp(message, "PUT", 3) };
	char *rest;

	request.key = strtoul(message + 3, &rest, 10) % KEYS;
	request.value = strtoul(rest, NULL, 10);
	return request;
}

static void reply(int fd, unsigned long value)
{
	SPAN_SCOPE("reply");
	char message[MESSAGE_SIZE] = "";

	(void)snprintf(message, sizeof(message), "%lu", value);
	transmit(fd, message);
}

static void handle(int fd, const char *message)
{
	rec_span_t span = span_enter("request");
	struct request request = parse(message);

	span_attr(span, "method", request.writes ? "PUT" : "GET");
	span_attr(span, "key", request.key);
	if (request.writes)
		store(&request);
	else
		look_up(&request);
	reply(fd, request.value);
	span_exit(span);
}

static void *serve(void *unused)
{
	int fd = accept(listener, NULL, NULL);
	char message[MESSAGE_SIZE];

	check(fd >= 0, "accept");
	rec_thread_name("worker");
	while (receive(fd, message))
		handle(fd, message);
	close(fd);
	return unused;
}

static void *generate_load(void *seed)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	check(fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)), "connect");
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	for (unsigned long i = 0; i < requests / CLIENTS; i++) {
		char message[MESSAGE_SIZE] = "";

		(void)snprintf(message, sizeof(message), "%s %d %lu",
			       i % WRITE_EVERY ? "GET" : "PUT", rand_r(seed) % KEYS, i);
		transmit(fd, message);
		check(receive(fd, message), "recv");
	}
	close(fd);
	return NULL;
}

static void listen_on_loopback(void)
{
	socklen_t size = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	check(listener >= 0 && !bind(listener, (struct sockaddr *)&address, size) &&
		      !listen(listener, CLIENTS) &&
		      !getsockname(listener, (struct sockaddr *)&address, &size),
	      "listen");
}

static bool parse_number(const char *text, unsigned long *number)
{
	char *end;

	*number = strtoul(text, &end, 10);
	return *text >= '0' && *text <= '9' && !*end;
}

int main(int argc, char **argv)
{
	pthread_t threads[2 * CLIENTS];
	unsigned seeds[CLIENTS];

	if (argc > 3 || (argc > 1 && !parse_number(argv[1], &requests)) ||
	    (argc > 2 && !parse_number(argv[2], &stall_ms))) {
		(void)fputs("usage: server [REQUESTS [STALL_MS]]\n", stderr);
		return 2;
	}
	listen_on_loopback();
	for (unsigned i = 0; i < CLIENTS; i++) {
		seeds[i] = i;
		errno = pthread_create(&threads[i], NULL, serve, NULL);
		check(!errno, "pthread_create");
		errno = pthread_create(&threads[CLIENTS + i], NULL, generate_load, &seeds[i]);
		check(!errno, "pthread_create");
	}
	for (int i = 0; i < 2 * CLIENTS; i++)
		pthread_join(threads[i], NULL);
	printf("served %lu requests\n", requests / CLIENTS * CLIENTS);
	return EXIT_SUCCESS;
}
