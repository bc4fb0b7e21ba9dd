#include "compare/pairing.h"

#include "base/order.h"

// Traces and threads are paired in rounds, each by a description that is looser than the last.
// Within a round, those with the same description are paired in order.
typedef char *describer(const void *thing);

// A thing of each run, of which one may be NULL.
struct couple {
	void *of[2];
};

static char *whole_command(const void *trace)
{
	g_auto(GStrv) arguments = trace_arguments(trace);

	return g_strjoinv("\n", arguments);
}

static char *program_name(const void *trace)
{
	return g_path_get_basename(((const struct trace *)trace)->info.command.data);
}

// An unnamed thread has the name of its program, which two builds need not share.
static char *thread_name(const void *data)
{
	const struct thread *thread = data;

	return g_strdup_printf("%d %s", thread->is_task, thread->name);
}

static char *thread_kind(const void *thread)
{
	return g_strdup(((const struct thread *)thread)->is_task ? "task" : "thread");
}

static char *anything(G_GNUC_UNUSED const void *thing)
{
	return g_strdup("");
}

static void pair_round(GArray *couples, GPtrArray *unpaired, describer *describe)
{
	g_autoptr(GHashTable) waiting = text_table_create((GDestroyNotify)g_queue_free);

	for (unsigned i = 0; i < unpaired->len; i++) {
		g_autofree char *text = unpaired->pdata[i] ? describe(unpaired->pdata[i]) : NULL;

		if (text && !g_hash_table_contains(waiting, text))
			g_hash_table_insert(waiting, g_strdup(text), g_queue_new());
		if (text)
			g_queue_push_tail(g_hash_table_lookup(waiting, text), &unpaired->pdata[i]);
	}
	EACH_ELEMENT (struct couple, couple, couples) {
		g_autofree char *text = couple->of[1] ? NULL : describe(couple->of[0]);
		GQueue *queue = text ? g_hash_table_lookup(waiting, text) : NULL;
		void **slot = queue ? g_queue_pop_head(queue) : NULL;

		if (slot)
			couple->of[1] = g_steal_pointer(slot);
	}
}

// Takes over both arrays. @rounds ends with NULL.
static GArray *pair_up(GPtrArray *first, GPtrArray *second, describer *const *rounds)
{
	GArray *couples = g_array_new(false, false, sizeof(struct couple));

	for (unsigned i = 0; i < first->len; i++)
		g_array_append_vals(couples, &(struct couple){ { first->pdata[i] } }, 1);
	for (; *rounds; rounds++)
		pair_round(couples, second, *rounds);
	EACH_POINTER (void, left_over, second)
		g_array_append_vals(couples, &(struct couple){ { NULL, left_over } }, 1);
	g_ptr_array_unref(first);
	g_ptr_array_unref(second);
	return couples;
}

// The kernel gives ids out in rising order from @first, and then wraps around.
static int by_id(uint64_t left, uint64_t right, uint64_t first)
{
	return compare_u64(left - first, right - first);
}

// Which of two threads records first is a race; which was created first is not.
static int by_tid(const void *a, const void *b)
{
	const struct thread *left = *(struct thread *const *)a, *right = *(struct thread *const *)b;

	return by_id(left->tid, right->tid, left->trace->info.pid);
}

static int by_pid(const void *a, const void *b)
{
	const struct trace *left = *(struct trace *const *)a, *right = *(struct trace *const *)b;
	const struct trace *first = left->run->traces->pdata[0];

	return by_id(left->info.pid, right->info.pid, first->info.pid);
}

static GPtrArray *sorted_copy(const GPtrArray *things, GCompareFunc order)
{
	GPtrArray *copy = g_ptr_array_new();

	g_ptr_array_extend(copy, (GPtrArray *)things, NULL, NULL);
	g_ptr_array_sort(copy, order);
	return copy;
}

GPtrArray *threads_by_creation(const struct trace *trace)
{
	return trace ? sorted_copy(trace->threads, by_tid) : g_ptr_array_new();
}

static void add_threads(GArray *pairs, struct query *const pair[2], const struct couple *traces)
{
	static describer *const rounds[] = { thread_name, thread_kind, NULL };
	g_autoptr(GArray) couples = pair_up(threads_by_creation(traces->of[0]),
					    threads_by_creation(traces->of[1]), rounds);

	EACH_ELEMENT (const struct couple, couple, couples) {
		struct thread_pair threads = { { couple->of[0], couple->of[1] } };
		int judge = !threads.of[0];

		// Thread numbers vary from run to run, so --thread selects by those of A.
		if (query_has_thread(pair[judge], threads.of[judge]))
			g_array_append_val(pairs, threads);
	}
}

GArray *pair_threads(struct query *const pair[2])
{
	static describer *const rounds[] = { whole_command, program_name, anything, NULL };
	g_autoptr(GArray) couples = pair_up(sorted_copy(pair[0]->run->traces, by_pid),
					    sorted_copy(pair[1]->run->traces, by_pid), rounds);
	GArray *pairs = g_array_new(false, false, sizeof(struct thread_pair));

	for (unsigned i = 0; i < couples->len; i++)
		add_threads(pairs, pair, &g_array_index(couples, struct couple, i));
	return pairs;
}
