// numbers ROUNDS: records numbers that step, jump and wrap, and prints each mark's values as JSON.
// There are more sites than a chunk has slots for repeats, and some marks in between hold text.
#include <inttypes.h>
#include <librec.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t draw(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005u + 1442695040888963407u;
	return state >> (state >> 58) ^ (0 - (state >> 57 & 1));
}

static void log_each_count(uint64_t n, int64_t i, double real, bool flag)
{
	rec_log(REC_INFO, "none");
	rec_log(REC_INFO, "{}", real);
	rec_log(REC_INFO, "{} {}", i, n);
	rec_log(REC_INFO, "{} {} {} {}", n, i, real, flag);
	rec_log(REC_INFO, "{} {} {} {} {}", n, i, real, flag, n);
	printf("[]\n[%.17e]\n[%" PRId64 ", %" PRIu64 "]\n", real, i, n);
	for (int more = 0; more < 2; more++) {
		printf("[%" PRIu64 ", %" PRId64 ", %.17e, %s", n, i, real, flag ? "true" : "false");
		printf(more ? ", %" PRIu64 "]\n" : "]\n", n);
	}
}

static void attach(rec_span_t span, uint64_t n)
{
	span_attr(span, "n", n);
	printf("[%" PRIu64 "]\n", n);
}

int main(int argc, char **argv)
{
	rec_span_t outer = span_enter("outer");
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (long round = 0; round < rounds; round++) {
		rec_span_t inner = span_enter("inner");
		char name[32];

		log_each_count(draw(), (int64_t)draw(), (double)(int64_t)draw() / 7, draw() & 1);
		attach(round % 5 ? inner : outer, (uint64_t)round - 3);
		(void)snprintf(name, sizeof(name), "key %ld", round % 70);
		span_attr_named(inner, name,
				&(struct rec_value){ REC_STRING, .as.string = "text" });
		puts("[\"text\"]");
		span_exit(inner);
	}
	// As fast as they come, which gives times that repeat too.
	for (long round = 0; round < 10 * rounds; round++)
		rec_counter("round", round);
	for (long round = 0; round < 10 * rounds; round++)
		printf("[%ld]\n", round);
	span_exit(outer);
	return 0;
}
