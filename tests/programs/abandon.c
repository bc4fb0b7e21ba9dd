// Is killed with a part of its records in the trace or the store, and the rest in its rings. A
// thread sleeps in "idle" and a task is suspended in "step". The argument counts the requests.
#include <librec.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t started;

static void *idle(void *unused)
{
	rec_thread_name("sleeper");
	span_enter("idle");
	pthread_barrier_wait(&started);
	pause();
	return unused;
}

__attribute__((noinline)) static void request(uint64_t number)
{
	rec_span_t span = span_enter("request");
	uint64_t noise = number;

	// So that a small store goes round.
	for (int i = 0; i < 4; i++) {
		noise = noise * noise * 6364136223846793005u + number;
		rec_counter("noise", noise);
	}
	span_attr(span, "number", number);
	span_exit(span);
}

int main(int argc, char **argv)
{
	uint64_t count = strtoull(argv[argc - 1], NULL, 10);
	pthread_t thread;

	pthread_barrier_init(&started, NULL, 2);
	pthread_create(&thread, NULL, idle, NULL);
	pthread_barrier_wait(&started);

	rec_task_t task = rec_task_begin("job");

	span_enter("step");
	rec_task_suspend(task);
	span_enter("serve");
	for (uint64_t number = 1; number <= count; number++) {
		request(number);
		if (number % 100 == 0 && number < count)
			rec_flush();
	}
	span_enter_named("last");
	rec_log(REC_WARN, "dying of {}", "SIGKILL");
	return raise(SIGKILL);
}
