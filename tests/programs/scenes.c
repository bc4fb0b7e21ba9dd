// Records the scene that its argument names. Threads take turns, so that the order of their marks
// is the same in every run.
#include <librec.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ODD "a \"b\"\n\033[31m\377"
#define AT(address) ((void *)(uintptr_t)(address))

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument))
		abort();
	return thread;
}

static void in_thread(void *(*run)(void *), void *argument)
{
	pthread_join(start(run, argument), NULL);
}

static void call(const char *name, int times)
{
	while (times--)
		span_exit(span_enter_named(name));
}

static void values(void)
{
	char long_text[2 * REC_STRING_MAX] = "";
	rec_span_t outer = span_enter_remote(
		"outer", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01");
	rec_span_t inner = span_enter("inner");

	memset(long_text, 'x', sizeof(long_text) - 1);
	span_attr(inner, "int", INT64_MIN);
	span_attr(inner, "uint", UINT64_MAX);
	span_attr(inner, "real", 0.1);
	span_attr(inner, "bool", (bool)true);
	span_attr(inner, "long", (const char *)long_text);
	span_attr(outer, ODD, ODD);
	span_error(inner, "first");
	span_error(inner, ODD);
	span_color(outer, 0xff8800);
	rec_log(REC_WARN, "{} of {} are {}", 3, 4.5, ODD);
	rec_counter(ODD, 7);
	rec_frame(ODD);
	rec_alloc(AT(0x1000), 64);
	rec_lock_wait(ODD, AT(0x2000));
	rec_lock_acquire(ODD, AT(0x2000));
	rec_lock_release(ODD, AT(0x2000));
	rec_frame(ODD);
	span_exit(inner);
	span_attr(inner, "late", 1);
	span_exit(outer);
}

#ifndef REQUESTS
#define REQUESTS 1000
#endif

// Request N takes N % 10 steps, and three of them also miss the cache. Its status is set twice.
static void requests(void)
{
	SPAN_SCOPE("main");

	for (int number = 0; number < REQUESTS; number++) {
		rec_span_t span = span_enter("request");

		span_attr(span, "number", number);
		span_attr(span, "status", 0);
		span_attr(span, "path", number % 4 ? "/api/items" : "/index.html");
		call("step", number % 10);
		if (number % 400 == 105) {
			SPAN_SCOPE("miss");
			call("read", 100 + number);
		}
		if (number % 250 == 7)
			span_error(span, "timed out");
		span_attr(span, "status", number % 100 ? 200 : 503);
		rec_frame("request");
		span_exit(span);
	}
}

static void *free_shared(void *unused)
{
	SPAN_SCOPE("consume");
	rec_free(AT(0x30));
	rec_alloc(AT(0x40), 7);
	return unused;
}

static void memory(void)
{
	SPAN_SCOPE("main");
	{
		SPAN_SCOPE("scratch");
		for (int i = 0; i < 10; i++) {
			rec_alloc(AT(0x10), 100);
			rec_free(AT(0x10));
		}
	}
	{
		SPAN_SCOPE("produce");
		rec_alloc(AT(0x20), 1000);
		rec_alloc(AT(0x30), 5000);
	}
	in_thread(free_shared, NULL);
	rec_free(AT(0x40));
	rec_free(AT(0x99));
	rec_alloc(AT(0), 1 << 30);
}

static void nap_in(const char *name)
{
	rec_span_t span = span_enter_named(name);

	usleep(1000);
	span_exit(span);
}

// Two locks share a name, and a release has another than its acquire.
static void namesakes(void)
{
	SPAN_SCOPE("main");
	rec_lock_acquire("table", AT(0x10));
	rec_lock_acquire("row", AT(0x20));
	rec_lock_acquire("table", AT(0x30));
	rec_lock_release("table", AT(0x30));
	nap_in("two");
	rec_lock_release("unlock", AT(0x20));
	nap_in("one");
	rec_lock_release("unlock", AT(0x10));
	nap_in("none");
}

static sem_t waiting, released;

static void *wait_for_lock(void *unused)
{
	rec_thread_name("reader");
	SPAN_SCOPE("read");
	rec_lock_wait("table", AT(0x10));
	sem_post(&waiting);
	sem_wait(&released);
	rec_lock_acquire("table", AT(0x10));
	rec_lock_release("table", AT(0x10));
	rec_lock_wait("log", AT(0x20));
	return unused;
}

static void locks(void)
{
	SPAN_SCOPE("main");
	sem_init(&waiting, 0, 0);
	sem_init(&released, 0, 0);
	rec_lock_acquire("log", AT(0x20));

	rec_span_t span = span_enter("write");

	rec_lock_acquire("table", AT(0x10));

	pthread_t thread = start(wait_for_lock, NULL);

	sem_wait(&waiting);
	usleep(20000);
	rec_lock_release("table", AT(0x10));
	span_exit(span);
	sem_post(&released);
	pthread_join(thread, NULL);
}

static void series(void)
{
	static const int depths[] = { 3, -5, 11, 1 };

	for (int i = 0; i < 4; i++) {
		rec_frame("video");
		call("draw", i + 1);
		rec_counter("depth", depths[i]);
		rec_counter("load", i ? i * 0.5 : NAN);
	}
	rec_frame("video");
}

static void run_linked(rec_link_t link, const char *name, rec_link_t *next)
{
	rec_link(link);

	rec_span_t span = span_enter_named(name);

	call("work", 1);
	if (next)
		*next = rec_link_create();
	span_exit(span);
	rec_unlink(link);
}

static void *run_middle(void *links)
{
	SPAN_SCOPE("loop");
	run_linked(*(rec_link_t *)links, "middle", links);
	call("idle", 1);
	return NULL;
}

// The work goes to another thread and comes back, so neither can be replayed before the other.
static void relay(void)
{
	SPAN_SCOPE("loop");

	for (int number = 0; number < 3; number++) {
		rec_span_t span = span_enter("request");
		rec_link_t link = rec_link_create();

		span_attr(span, "number", number);
		span_exit(span);
		in_thread(run_middle, &link);
		run_linked(link, "last", NULL);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "values", values },       { "requests", requests }, { "memory", memory },
		{ "locks", locks },         { "series", series },     { "relay", relay },
		{ "namesakes", namesakes },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++)
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].run();
			return EXIT_SUCCESS;
		}
	return EXIT_FAILURE;
}
