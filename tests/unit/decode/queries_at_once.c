// Two different queries run at once on one opened run, and each must give what it gives alone.
// This is a program of its own because Criterion cannot start under ThreadSanitizer.
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "explain/explain.h"
#include "model/logical_tree.h"
#include "query/notices.h"
#include "query/select.h"
#include "sample.h"
#include "sections/sections.h"

#define ROUNDS 10

struct job {
	void (*ask)(struct query *query, GString *answer);
	const struct run *run;
	pthread_barrier_t *start; // or NULL
	GString *answer;
};

static void add_paths(GString *answer, const struct paths *paths)
{
	for (uint32_t i = 1; i < paths->count; i++) {
		g_autofree char *text = path_text(paths, i);

		g_string_append_printf(answer, "%s: %" PRIu64 " %" PRIu64 "\n", text,
				       paths->nodes[i].calls, paths->nodes[i].times.total);
	}
}

// As `report` and `tree` do, in parts on further threads.
static void ask_for_totals(struct query *query, GString *answer)
{
	query->walker.jobs = "3";

	const struct profile *profile = profile_create(query);
	const struct sections *sections = sections_create(query, NULL);

	EACH_POINTER (const struct name, name, query->run->names)
		g_string_append_printf(answer, "%s: %" PRIu64 "\n", name->text,
				       tally_measure(&profile->tallies[name->index], MEASURE_P99));
	EACH_VALUE (const struct counter_row, row, sections->states[SECTION_COUNTERS])
		g_string_append_printf(answer, "%" PRIu64 " samples\n", row->samples);
	add_paths(answer, paths_create(query, 0, NULL));
}

// As `slowest --explain` and `tree --logical` do, with a selection.
static void ask_for_details(struct query *query, GString *answer)
{
	g_autoptr(GPtrArray) where = sentences_create();
	g_autoptr(GPtrArray) hide = sentences_create();

	sentences_add(where, "number>2");
	sentences_add(hide, "b");
	query_select(query, &(struct query_options){ .where = where, .hide = hide, .from = "5us" },
		     NULL);

	const bool *wanted = query_match_spans(query, "slowest", "a");
	const struct instances *instances = instances_create(query, wanted, 5);
	const struct explanation *explanation =
		explanation_create(query, wanted, instances, true, NULL);

	EACH_ELEMENT (const struct cause, cause, explanation->causes)
		g_string_append_printf(answer, "%u: %" PRIu64 "\n", cause->path, cause->extra);
	query->by_link = true;
	g_string_append_printf(answer, "%u nodes\n", logical_tree_create(query, NULL)->all->len);
	add_paths(answer, paths_create(query, 0, NULL));
}

static void *do_job(void *data)
{
	struct job *job = data;

	if (job->start)
		pthread_barrier_wait(job->start);

	struct query *query = query_create(job->run);

	job->ask(query, job->answer = g_string_new(NULL));

	g_autoptr(GArray) notices = query_notices(query);

	EACH_ELEMENT (const struct notice, notice, notices)
		g_string_append(job->answer, notice->text);
	query_destroy(query);
	return NULL;
}

// Return: how many answers were wrong.
static int check(const struct run *run)
{
	struct job alone[] = { { ask_for_totals, run }, { ask_for_details, run } };
	pthread_barrier_t start;
	int wrong = 0;

	pthread_barrier_init(&start, NULL, 2);
	for (int i = 0; i < 2; i++) {
		do_job(&alone[i]);
		wrong += alone[i].answer->len < 1000; // so little would prove nothing
	}
	for (int round = 0; round < ROUNDS; round++) {
		struct job jobs[] = { { ask_for_totals, run, &start },
				      { ask_for_details, run, &start } };
		pthread_t threads[2];

		for (int i = 0; i < 2; i++)
			if (pthread_create(&threads[i], NULL, do_job, &jobs[i]))
				g_error("cannot start a thread");
		for (int i = 0; i < 2; i++) {
			pthread_join(threads[i], NULL);
			wrong += !g_string_equal(jobs[i].answer, alone[i].answer);
			g_string_free(jobs[i].answer, true);
		}
	}
	for (int i = 0; i < 2; i++)
		g_string_free(alone[i].answer, true);
	pthread_barrier_destroy(&start);
	return wrong;
}

int main(void)
{
	g_autoptr(sample_t) sample = sample_create(1, 3000);
	int wrong = check(sample->run);

	// Damage gives each query anomalies and warnings to keep.
	sample_damage(sample, 1, 4);
	wrong += check(sample->run);
	printf("Queries at once: %d wrong answers\n", wrong);
	return wrong != 0;
}
