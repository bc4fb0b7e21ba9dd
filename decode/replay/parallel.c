#include "replay/parallel.h"

#include <sched.h>

#include "base/sentences.h"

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
	void *context;
	GPtrArray *threads;
	uint64_t steps;
};

struct part {
	const struct reduction *reduction;
	struct cut from, to;
	GThread *worker; // or NULL, if the caller takes the part
	void *figures;
	struct walker walker;
	GArray *assumed, *reached; // scan_state() at a cut within a thread, or NULL
};

static void add_anomalies(struct anomalies *sum, const struct anomalies *more)
{
	sum->local.unwound += more->local.unwound;
	sum->local.strays += more->local.strays;
	sum->local.misuses += more->local.misuses;
	sum->local.waits += more->local.waits;
	sum->local.wait_ns += more->local.wait_ns;
	sum->abandoned += more->abandoned;
	sum->clock_jumps += more->clock_jumps;
	sum->inherited_values += more->inherited_values;
	sum->marks_lost += more->marks_lost;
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
	scan_begin_within(scan, part->from.chunk);
	for (struct frame *frame = scan->stack; frame < scan->stack + scan->depth; frame++)
		part->reduction->reducer->adopt(part->figures, frame, frame - 1);
	part->assumed = scan_state(scan);
}

static void end_within(struct part *part, struct scan *scan)
{
	part->reached = scan_state(scan);
	for (struct frame *frame = scan->stack + scan->depth; frame-- > scan->stack;) {
		scan_close_shares(scan, frame);
		part->reduction->reducer->give_up(part->figures, frame, frame - 1);
	}
}

static void take_thread(struct part *part, struct walker *walker, unsigned index)
{
	const struct reduction *reduction = part->reduction;
	struct walk *walk =
		walk_create(walker, reduction->threads->pdata[index], reduction->selection);
	struct replay replay = replay_of_walk(walk);

	if (index == part->from.thread && part->from.chunk)
		begin_within(part, replay.scan);
	if (index == part->to.thread)
		replay.scan->stop = part->to.chunk;
	reduction->reducer->take(part->figures, &replay);
	if (index == part->to.thread)
		end_within(part, replay.scan);
	walk_destroy(walk);
}

static void *take_part(void *data)
{
	struct part *part = data;
	unsigned end = part->to.thread + (part->to.chunk > 0);

	for (unsigned i = part->from.thread; i < end && !part->walker.met_damage; i++)
		take_thread(part, &part->walker, i);
	unpacker_deinit(&part->walker.unpacker);
	return NULL;
}

// Cuts into at most @wanted parts with about as many steps each. Return: how many.
static unsigned plan(const struct reduction *reduction, struct part *parts, unsigned wanted)
{
	unsigned count = 1;
	uint64_t steps = 0;

	for (unsigned t = 0; t < reduction->threads->len; t++) {
		const struct thread *thread = reduction->threads->pdata[t];

		for (unsigned c = 0; c < thread->chunks->len; c++) {
			// A task is never cut, since the heads do not say how long it was
			// suspended.
			if (count < wanted && steps > reduction->steps / wanted * count &&
			    !(c && thread->is_task)) {
				parts[count - 1].to = parts[count].from = (struct cut){ t, c };
				count++;
			}
			steps += thread_chunk(thread, c)->steps;
			parts[count - 1].walker.chunks++;
		}
	}
	parts[count - 1].to = (struct cut){ reduction->threads->len, 0 };
	return count;
}

// Return: the figures, or NULL if the parts do not fit together.
static void *reduce_in_parts(const struct reduction *reduction, struct walker *walker,
			     unsigned wanted)
{
	const struct reducer *reducer = reduction->reducer;
	g_autofree struct part *parts = g_new0(struct part, wanted);
	unsigned count = plan(reduction, parts, wanted);
	bool fit = true;

	// The parts are equally long, so the progress of the first stands for all.
	parts->walker.progress = walker->progress;
	for (struct part *part = parts; part < parts + count; part++) {
		part->reduction = reduction;
		part->walker.canceller = walker->canceller;
		part->figures = reducer->create(reduction->context);
		if (part > parts)
			part->worker = g_thread_try_new("reduce", take_part, part, NULL);
	}
	for (struct part *part = parts; part < parts + count; part++) {
		if (part->worker)
			g_thread_join(part->worker);
		else
			take_part(part);
		add_anomalies(&walker->anomalies, &part->walker.anomalies);
		fit = fit && !part->walker.met_damage &&
		      (!part->assumed || states_equal(part[-1].reached, part->assumed));
		if (part > parts && fit)
			reducer->merge(parts->figures, part->figures);
		if (part > parts)
			reducer->destroy(part->figures);
	}
	for (struct part *part = parts; part < parts + count; part++) {
		g_clear_pointer(&part->assumed, g_array_unref);
		g_clear_pointer(&part->reached, g_array_unref);
	}
	if (!fit)
		reducer->destroy(g_steal_pointer(&parts->figures));
	walker->parts = count;
	return parts->figures;
}

static unsigned parts_wanted(const struct reduction *reduction, const struct walker *walker)
{
	const struct selection *selection = reduction->selection;
	const char *jobs = walker->jobs;
	guint64 asked;
	cpu_set_t cpus;

	if (!reduction->reducer->merge || selection_picks_frames(selection) ||
	    selection_has_window(selection) || selection->lookahead || selection->every_event ||
	    selection->less_probes)
		return 1;
	if (jobs && g_ascii_string_to_unsigned(jobs, 10, 1, PARTS_ASKED_MAX, &asked, NULL))
		return (unsigned)asked;
	if (jobs && *jobs && walker->warnings)
		sentences_add(walker->warnings,
			      "RECTRACE_JOBS is ignored: it must be a number from 1 to %d",
			      PARTS_ASKED_MAX);

	uint64_t most = sched_getaffinity(0, sizeof(cpus), &cpus)
				? PARTS_MAX
				: min_u64((uint64_t)CPU_COUNT(&cpus), PARTS_MAX);

	return (unsigned)CLAMP(reduction->steps / PART_STEPS_MIN, 1, most);
}

void *parallel_reduce(struct walker *walker, const struct run *run,
		      const struct selection *selection, const struct reducer *reducer,
		      void *context)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct reduction reduction = { selection, reducer, context, threads };
	struct part whole = { &reduction, .to.thread = UINT_MAX };

	EACH_POINTER (struct thread, thread, run->threads) {
		if (!selection_has_thread(selection, thread))
			continue;
		g_ptr_array_add(threads, thread);
		EACH_ELEMENT (const struct chunk_ref, chunk, thread->chunks)
			reduction.steps += chunk->steps;
	}
	unsigned wanted = parts_wanted(&reduction, walker);

	walker_begin(walker, run, selection);
	if (wanted > 1 && (whole.figures = reduce_in_parts(&reduction, walker, wanted)))
		return whole.figures;
	walker_begin(walker, run, selection);
	walker->parts = 1;
	whole.figures = reducer->create(context);
	for (unsigned i = 0; i < threads->len; i++)
		take_thread(&whole, walker, i);
	return whole.figures;
}
