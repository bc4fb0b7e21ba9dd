// usage: jumble SEED THREADS STEPS [errors]
// Threads that do all sorts at random, in many chunks: recursion, marks, unwinding, stray exits and
// tasks. Some spans are left open. Without "errors", only spans that end at once get one.
#include <librec.h>
#include <pthread.h>
#include <stdlib.h>

#define THREADS_MAX 16
#define DEPTH_MAX 60

static long steps;
static bool any_errors;

static rec_span_t enter(unsigned *seed)
{
	char name[] = { (char)('a' + rand_r(seed) % 5), 0 };

	return span_enter_named(name);
}

static void run_task(unsigned *seed)
{
	rec_task_t task = rec_task_begin("task");
	rec_span_t span = enter(seed);

	for (int turns = rand_r(seed) % 4; turns; turns--) {
		rec_task_suspend(task);
		span_exit(enter(seed));
		if (rand_r(seed) % 16 == 0)
			rec_flush();
		rec_task_resume(task);
		span_exit(enter(seed));
	}
	span_exit(span);
	rec_task_end(task);
}

static void do_something_odd(unsigned *seed, const rec_span_t *open, size_t *depth)
{
	rec_span_t span = enter(seed);

	span_error(span, "failed");
	span_exit(span);
	switch (rand_r(seed) % 8) {
	case 0:
		span_exit(span);
		break;
	case 1:
		run_task(seed);
		break;
	case 2:
		rec_log(REC_INFO, "depth {}", *depth);
		break;
	case 3:
		if (*depth)
			span_color(open[(size_t)rand_r(seed) % *depth],
				   (uint32_t)rand_r(seed) % 256);
		break;
	case 4:
		if (*depth && any_errors)
			span_error(open[(size_t)rand_r(seed) % *depth], "failed");
		break;
	case 5:
		if (*depth > 3)
			span_exit(open[ *depth -= 3]);
		break;
	default:
		if (rand_r(seed) % 8 == 0)
			rec_flush();
	}
}

static void *jumble(void *seed)
{
	rec_span_t open[DEPTH_MAX];
	size_t depth = 0;

	for (long step = 0; step < steps; step++) {
		int choice = rand_r(seed) % 100;

		if (!choice)
			do_something_odd(seed, open, &depth);
		else if (!depth || (choice <= 50 && depth < DEPTH_MAX))
			open[depth++] = enter(seed);
		else
			span_exit(open[--depth]);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	unsigned seeds[THREADS_MAX];
	long count = argc > 3 ? strtol(argv[2], NULL, 10) : 0;

	if (count < 1 || count > THREADS_MAX)
		return 2;
	steps = strtol(argv[3], NULL, 10);
	any_errors = argc > 4;
	for (long i = 0; i < count; i++) {
		seeds[i] = (unsigned)(strtol(argv[1], NULL, 10) * THREADS_MAX + i);
		if (pthread_create(&threads[i], NULL, jumble, &seeds[i]))
			return 1;
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
