#include "replay/parallel.h"

#include <sched.h>
#include <stdatomic.h>

#define CHUNKS_BETWEEN_REPORTS 8
#define PART_STEPS_MIN (1u << 19)
// Each part takes as much memory as the whole would.
#define PARTS_MAX 8
#define PARTS_ASKED_MAX 256

// A place between chunks. The end of a thread is the start of the next.
struct cut {
	unsigned thread, chunk;
};

struct reduction {
	const struct selection *selection;
	const struct reducer *reducer;
	void (*progress)(double done);
	GPtrArray *threads;
	uint64_t chunks, steps;
	// Relaxed: neither guards other data. Figures are handed over by joining the workers.
	_Atomic uint64_t chunks_done;
	_Atomic bool failed;
};

struct part {
	struct reduction *reduction;
	struct cut from, to;
	bool is_first, is_whole;
	GThread *worker;
	void *figures;
	struct anomalies anomalies;
	GArray *assumed, *reached; // scan_state() at a cut within a thread, or NULL
};

static void add_anomalies(struct anomalies *sum, const struct anomalies *more)
{
	sum->unwound += more->unwound;
	sum->strays += more->strays;
	sum->clock_jumps += more->clock_jumps;
	sum->waits += more->waits;
	sum->wait_ns += more->wait_ns;
	sum->marks_lost += more->marks_lost;
	sum->misuses += more->misuses;
	sum->overflowed += more->overflowed;
	sum->damaged += more->damaged;
	sum->unreadable += more->unreadable;
	sum->marks_seen |= more->marks_seen;
}

// All that a scan carries from one chunk into the next, as words to compare.
static GArray *scan_state(const struct scan *scan)
{
	GArray *state = g_array_new(false, false, sizeof(uint64_t));
	const uint64_t own[] = { scan->now, scan->sequence, scan->ordinal, scan->suspended,
				 scan->is_suspended };

	g_array_append_vals(state, own, ARRAY_SIZE(own));
	for (uint32_t i = 0; i < scan->depth; i++) {
		const struct frame *frame = &scan->stack[i];
		const uint64_t words[] = { frame->site->id, frame->id, frame->start, frame->flags,
					   scan_has_failed(scan, frame) };

		g_array_append_vals(state, words, ARRAY_SIZE(words));
	}
	return state;
}

static bool states_equal(const GArray *a, const GArray *b)
{
	return a->len == b->len && !memcmp(a->data, b->data, a->len * sizeof(uint64_t));
}

static void begin_within(struct part *part, struct scan *scan)
{
	struct steps first = { 0 };

	steps_load_head(&first, scan->thread, 0);
	scan->seeking = true;
	scan_skip_to_chunk(scan, part->from.chunk);
	scan->seeking = false;
	scan->now =
		trace_time(scan->thread->trace, thread_chunk(scan->thread, scan->chunk - 1)->end);
	for (struct frame *frame = scan->stack; frame < scan->stack + scan->depth; frame++) {
		// An earlier part has seen it begin.
		if (frame->id >= first.head.first_id)
			frame->flags &= ~(uint32_t)FRAME_EARLIER;
		part->reduction->reducer->adopt(part->figures, frame, frame - 1);
	}
	part->assumed = scan_state(scan);
	steps_deinit(&first);
}

static void end_within(struct part *part, struct scan *scan)
{
	part->reached = scan_state(scan);
	for (struct frame *frame = scan->stack + scan->depth; frame-- > scan->stack;)
		part->reduction->reducer->give_up(part->figures, frame, frame - 1);
}

static bool has_failed(const struct reduction *reduction)
{
	return atomic_load_explicit(&reduction->failed, memory_order_relaxed);
}

static void take_chunks(struct part *part, struct walk *walk, size_t end)
{
	struct reduction *reduction = part->reduction;
	struct scan *scan = walk_scan(walk);

	do {
		size_t from = scan->chunk;

		scan->stop = min_u64(from + CHUNKS_BETWEEN_REPORTS, end);
		reduction->reducer->take(part->figures, walk);
		if (scan->met_damage && !part->is_whole)
			atomic_store_explicit(&reduction->failed, true, memory_order_relaxed);

		uint64_t done = atomic_fetch_add_explicit(&reduction->chunks_done,
							  scan->chunk - from, memory_order_relaxed);

		if (part->is_first && scan->chunk == scan->stop)
			reduction->progress((double)done / (double)reduction->chunks);
	} while (!scan->finished && scan->chunk == scan->stop && scan->stop < end &&
		 !has_failed(reduction));
}

static void take_thread(struct part *part, unsigned index)
{
	struct reduction *reduction = part->reduction;
	struct walk *walk = walk_create(reduction->threads->pdata[index], reduction->selection);
	struct scan *scan = walk_scan(walk);
	bool ends_within = index == part->to.thread;

	if (!part->is_whole)
		scan->apart = &part->anomalies;
	if (index == part->from.thread && part->from.chunk)
		begin_within(part, scan);
	take_chunks(part, walk, ends_within ? part->to.chunk : SIZE_MAX);
	if (ends_within)
		end_within(part, scan);
	walk_destroy(walk);
}

static void take_part(struct part *part)
{
	unsigned end = part->to.thread + (part->to.chunk > 0);

	for (unsigned i = part->from.thread; i < end && !has_failed(part->reduction); i++)
		take_thread(part, i);
}

static void *work(void *part)
{
	take_part(part);
	steps_release_scratch();
	return NULL;
}

// Cuts into at most @wanted parts with about as many steps each. Return: how many.
static unsigned plan(struct reduction *reduction, struct part *parts, unsigned wanted)
{
	unsigned count = 1;
	uint64_t steps = 0;

	for (unsigned t = 0; t < reduction->threads->len; t++) {
		const struct thread *thread = reduction->threads->pdata[t];

		for (unsigned c = 0; c < thread->chunks->len; c++) {
			// The heads do not say how long a task was suspended.
			if (count < wanted && steps > reduction->steps / wanted * count &&
			    !(c && thread->is_task)) {
				parts[count - 1].to = parts[count].from = (struct cut){ t, c };
				count++;
			}
			steps += thread_chunk(thread, c)->steps;
		}
	}
	parts[count - 1].to = (struct cut){ reduction->threads->len, 0 };
	return count;
}

// Return: the figures, or NULL if the parts do not fit together.
static void *reduce_in_parts(struct reduction *reduction, struct run *run, void *context,
			     unsigned wanted)
{
	const struct reducer *reducer = reduction->reducer;
	g_autofree struct part *parts = g_new0(struct part, wanted);
	unsigned count = plan(reduction, parts, wanted);

	run->anomalies = (struct anomalies){ 0 };
	reduction->chunks_done = 0;
	reduction->failed = false;
	for (struct part *part = parts; part < parts + count; part++) {
		part->reduction = reduction;
		part->is_first = part == parts;
		part->is_whole = count == 1;
		part->figures = reducer->create(context);
		if (!part->is_first)
			part->worker = g_thread_try_new("reduce", work, part, NULL);
	}
	for (struct part *part = parts; part < parts + count; part++) {
		if (part->worker)
			g_thread_join(part->worker);
		else
			take_part(part);
		add_anomalies(&run->anomalies, &part->anomalies);
		if (part->is_first)
			continue;
		if (!has_failed(reduction) && part->assumed &&
		    !states_equal(part[-1].reached, part->assumed))
			reduction->failed = true;
		if (!has_failed(reduction))
			reducer->merge(parts->figures, part->figures);
		reducer->destroy(part->figures);
	}
	for (struct part *part = parts; part < parts + count; part++) {
		g_clear_pointer(&part->assumed, g_array_unref);
		g_clear_pointer(&part->reached, g_array_unref);
	}
	if (has_failed(reduction))
		reducer->destroy(g_steal_pointer(&parts->figures));
	return parts->figures;
}

static unsigned parts_wanted(const struct reduction *reduction, struct run *run)
{
	const struct selection *selection = reduction->selection;
	const char *jobs = g_getenv("RECTRACE_JOBS");
	guint64 asked;
	cpu_set_t cpus;

	if (!reduction->reducer->merge || selection_picks_frames(selection) || selection->from ||
	    selection->to || selection->lookahead)
		return 1;
	if (jobs && g_ascii_string_to_unsigned(jobs, 10, 1, PARTS_ASKED_MAX, &asked, NULL))
		return (unsigned)asked;
	if (jobs && *jobs)
		run_warn(run, "RECTRACE_JOBS is ignored: it must be a number from 1 to %d",
			 PARTS_ASKED_MAX);

	uint64_t most = sched_getaffinity(0, sizeof(cpus), &cpus)
				? PARTS_MAX
				: min_u64((uint64_t)CPU_COUNT(&cpus), PARTS_MAX);

	return (unsigned)CLAMP(reduction->steps / PART_STEPS_MIN, 1, most);
}

void *parallel_reduce(struct run *run, const struct selection *selection,
		      const struct reducer *reducer, void *context, void (*progress)(double done))
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct reduction reduction = { selection, reducer, progress, threads };

	EACH_POINTER (struct thread, thread, run->threads) {
		if (selection->threads && !selection->threads[thread->index])
			continue;
		g_ptr_array_add(threads, thread);
		reduction.chunks += thread->chunks->len;
		for (unsigned c = 0; c < thread->chunks->len; c++)
			reduction.steps += thread_chunk(thread, c)->steps;
	}
	void *figures = reduce_in_parts(&reduction, run, context, parts_wanted(&reduction, run));

	return figures ? figures : reduce_in_parts(&reduction, run, context, 1);
}
