// usage: forest SEED THREADS CALLS
// Each thread makes a random tree of calls, then writes what it did to a file that has its name:
// a letter for each enter, which is the span's name, and '-' for each exit.
#include <librec.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS_MAX 16
#define DEPTH_MAX 40

struct grower {
	pthread_t thread;
	char name[16];
	unsigned seed;
};

static size_t calls;
static pthread_barrier_t start;

static rec_span_t enter(char letter)
{
	char name[] = { letter, 0 };

	if (letter == 'a')
		return span_enter("a");
	if (letter == 'b')
		return span_enter("b");
	if (letter == 'c')
		return span_enter("c");
	return span_enter_named(name);
}

static void *grow(void *argument)
{
	struct grower *self = argument;
	char *steps = malloc(2 * calls);
	rec_span_t open[DEPTH_MAX];
	size_t depth = 0, entered = 0;

	if (!steps)
		abort();
	rec_thread_name(self->name);
	pthread_barrier_wait(&start);
	for (size_t i = 0; i < 2 * calls; i++) {
		if (depth && (entered == calls || depth == DEPTH_MAX || rand_r(&self->seed) & 64)) {
			steps[i] = '-';
			span_exit(open[--depth]);
		} else {
			steps[i] = (char)('a' + rand_r(&self->seed) % 6);
			open[depth++] = enter(steps[i]);
			entered++;
		}
	}

	FILE *file = fopen(self->name, "w");

	if (!file || fwrite(steps, 2, calls, file) != calls || fclose(file))
		abort();
	free(steps);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct grower growers[THREADS_MAX];
	unsigned threads = argc == 4 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;

	if (!threads || threads > THREADS_MAX)
		return EXIT_FAILURE;
	calls = strtoul(argv[3], NULL, 10);
	pthread_barrier_init(&start, NULL, threads);
	for (unsigned i = 0; i < threads; i++) {
		growers[i].seed = (unsigned)strtoul(argv[1], NULL, 10) * THREADS_MAX + i;
		snprintf(growers[i].name, sizeof(growers[i].name), "grower%u", i);
		if (pthread_create(&growers[i].thread, NULL, grow, &growers[i]))
			return EXIT_FAILURE;
	}
	for (unsigned i = 0; i < threads; i++)
		pthread_join(growers[i].thread, NULL);
	return EXIT_SUCCESS;
}
