// What `slowest --explain` says of one call. Its typical calls come from the time around it, as far
// as can be read in a moment, so a short run gives the same as the command.
#include <inttypes.h>

#include "render/causes.h"
#include "view/call.h"

#define CAUSES_SHOWN 8
#define STEPS_AT_ONCE (8u << 20)
// Each thread holds a chunk, and these together may have this many steps.
#define STEPS_HELD_MAX (3u << 20)
#define STEPS_FOR_A_THREAD 256

// The steps of the chunks of @thread that reach into a time, and the most that one of them has.
static uint64_t steps_within(const struct thread *thread, uint64_t from, uint64_t to,
			     uint64_t *most)
{
	size_t end = min_u64(thread_find_chunk(thread, to) + 1, thread->chunks->len);
	uint64_t steps = 0;

	for (size_t i = thread_find_chunk(thread, from); i < end && thread->first <= to; i++) {
		steps += thread_chunk(thread, i)->steps;
		*most = max_u64(*most, thread_chunk(thread, i)->steps);
	}
	return steps;
}

static uint64_t all_steps_within(const struct run *run, uint64_t from, uint64_t to)
{
	uint64_t steps = 0, most = 0;

	EACH_POINTER (const struct thread, thread, run->threads)
		steps += steps_within(thread, from, to, &most);
	return steps;
}

static void choose_window(struct query *query, const struct frame *frame)
{
	const struct run *run = query->run;
	struct selection *selection = &query->selection;
	// No window can do without the chunks that the call itself reaches into.
	uint64_t most = all_steps_within(run, frame->begun, frame->end) + STEPS_AT_ONCE;

	for (uint64_t margin = run->end;; margin /= 2) {
		selection->from = frame->begun - min_u64(frame->begun, margin + 1);
		selection->to = frame->end + margin + 1;
		if (margin / 2 < frame->end - frame->begun + 1 ||
		    all_steps_within(run, selection->from, selection->to) <= most)
			return;
	}
}

// Return: how many threads that were at work had to be left out.
static uint64_t choose_threads(struct query *query, const struct thread *own)
{
	const GPtrArray *all = query->run->threads;
	bool *threads = g_new0(bool, all->len);
	uint64_t held = 0, left_out = 0;

	for (unsigned i = 0; i < all->len; i++) {
		const struct thread *thread = all->pdata[(own->index + i) % all->len];
		uint64_t most = 0;

		steps_within(thread, query->selection.from, query->selection.to, &most);
		held += most ? most + STEPS_FOR_A_THREAD : 0;
		threads[thread->index] = held <= STEPS_HELD_MAX;
		left_out += most && !threads[thread->index];
	}
	query->context.threads = query->selection.threads = threads;
	return left_out;
}

static void put_causes(struct out *out, const struct explanation *explanation, const GArray *causes)
{
	uint64_t all_extra = 0;

	EACH_ELEMENT (const struct cause, cause, causes)
		all_extra += cause->extra;
	out_char(out, '[');
	for (unsigned i = 0; i < MIN(causes->len, CAUSES_SHOWN); i++) {
		const struct cause *cause = &g_array_index(causes, struct cause, i);
		g_autofree char *path = path_text(explanation->paths, cause->path);
		g_autofree char *remarks = cause_remarks(explanation, cause);

		out_printf(out, "%s[%" PRIu64 ",\"%s\"", i ? "," : "", cause->extra,
			   human_share(cause->extra, all_extra).text);
		page_item(out, path);
		page_item(out, remarks);
		out_char(out, ']');
	}
	out_char(out, ']');
}

static const char *obstacle_of(const GArray *frames)
{
	const struct frame *frame = (void *)frames->data;

	if (!frame_is_call(frame))
		return "The parent process made this call.";
	for (unsigned i = 1; i < frames->len; i++)
		if (frame[i].name == frame->name && frame_is_call(&frame[i]))
			return "It is part of an outer call of the same name. Choose that among "
			       "the callers.";
	return NULL;
}

static const struct explanation *explain(struct request *request, const struct thread *thread,
					 const struct frame *frame)
{
	struct query *query = request->query;
	bool *wanted = pool_new(query->pool, bool, query->run->names->len + 1);
	const struct instance *chosen = call_instance(request, thread, frame);

	if (!chosen)
		return NULL;
	wanted[frame->name] = true;

	struct instances *instances = instances_create(query, wanted, 1);

	instances->longest = pool_pointers(query->pool, g_ptr_array_new());
	g_ptr_array_add(instances->longest, (void *)chosen);
	return explanation_create(query, wanted, instances, false, &request->error);
}

void answer_explain(struct request *request)
{
	bool is_patient = request_number(request, "patient", 0);
	const struct thread *thread;
	const GArray *frames = request_call(request, &thread);
	struct query *query = request->query;
	struct out *out = request->out;

	if (!frames)
		return;

	const struct frame *frame = (void *)frames->data;
	uint64_t most = 0;

	if (obstacle_of(frames)) {
		out_printf(out, "{\"obstacle\":\"%s\"}", obstacle_of(frames));
		return;
	}
	if (!is_patient && steps_within(thread, frame->begun, frame->end, &most) > STEPS_AT_ONCE) {
		out_string(out, "{\"isLong\":true}");
		return;
	}
	choose_window(query, frame);

	uint64_t left_out = choose_threads(query, thread);
	const struct explanation *explanation = explain(request, thread, frame);

	if (!explanation)
		return;
	out_printf(out,
		   "{\"from\":%" PRIu64 ",\"to\":%" PRIu64 ",\"threadsLeftOut\":%" PRIu64
		   ",\"typicalCalls\":%" PRIu64 ",\"typical\":%" PRIu64 ",\"causes\":",
		   query->selection.from, min_u64(query->selection.to, query->run->end), left_out,
		   explanation->typical.calls,
		   group_mean(&explanation->typical, explanation->typical.time));
	put_causes(out, explanation, explanation->causes);
	out_string(out, ",\"handed\":");
	put_causes(out, explanation, explanation->handed);
	out_string(out, ",\"verdicts\":[\"\"");
	EACH_ELEMENT (const struct verdict, verdict, explanation->verdicts) {
		g_autofree char *sentence = verdict_sentence(explanation, verdict);

		page_item(out, sentence);
	}
	out_string(out, "]}");
}
