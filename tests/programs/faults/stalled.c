// Goes on after rec_stop() has given up on a sink that takes nothing.
#include "support.h"

static pthread_t main_thread;

static void at_exit(void)
{
	printf("buffered by an atexit handler\n");
}

static void stop_in_vain(void)
{
	CHECK(!atexit(at_exit));
	for (uint64_t i = 0; i < 10000; i++) {
		rec_span_t span = span_enter("work");

		span_attr(span, "noise", i * i * 0x9e3779b97f4a7c15u);
		span_exit(span);
	}
	CHECK(rec_stop() == -ETIMEDOUT);
	printf("buffered by main\n");
	meet_test();
}

static void *outlive_main(void *unused)
{
	CHECK(!pthread_join(main_thread, NULL));
	printf("buffered by the last thread\n");
	return unused;
}

static void end_threads(char **arguments)
{
	stop_in_vain();
	// With the sink flowing again, a second try waits for the flusher.
	if (arguments[0])
		CHECK(!rec_stop());
	main_thread = pthread_self();
	start_thread(outlive_main, NULL);
	pthread_exit(NULL);
}

SCENARIOS(SCENARIO(end_threads))
