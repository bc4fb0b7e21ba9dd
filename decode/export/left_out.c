#include "export/left_out.h"

#include <inttypes.h>

#include "export/page.h"

#define STRETCH_BYTES_USUAL 32
#define STRETCH_BYTES_MAX (3 * DIGITS_MAX + 3)
#define THREAD_BYTES_MAX (6 * PAGE_TEXT_MAX + 128)

struct stretch {
	const struct thread *thread;
	uint64_t start, end, calls;
};

struct left_out {
	GArray *stretches;
	uint64_t room;
	uint64_t step; // the calls of a stretch begin within this time
};

struct left_out *left_out_create(struct query *query, uint64_t room)
{
	struct left_out *left_out = pool_new(query->pool, struct left_out, 1);
	const struct selection *selection = &query->selection;
	uint64_t to = selection->to ? min_u64(selection->to, query->run->end) : query->run->end;
	uint64_t threads = 0;

	EACH_POINTER (const struct thread, thread, query->run->threads)
		threads += query_has_thread(query, thread);

	// Half of the room is for the threads' names.
	uint64_t each = room / 2 / STRETCH_BYTES_USUAL / max_u64(threads, 1);

	left_out->stretches = pool_array(query->pool, struct stretch);
	left_out->room = room;
	left_out->step = (to - min_u64(to, selection->from)) / max_u64(each, 1) + 1;
	return left_out;
}

void left_out_add(struct left_out *left_out, const struct thread *thread, const struct frame *frame)
{
	GArray *all = left_out->stretches;
	struct stretch *last = all->len ? &g_array_index(all, struct stretch, all->len - 1) : NULL;

	if (last && last->thread == thread &&
	    (frame->start - last->start < left_out->step || frame->start < last->end)) {
		last->end = max_u64(last->end, frame->end);
		last->calls++;
	} else {
		g_array_append_vals(all, &(struct stretch){ thread, frame->start, frame->end, 1 },
				    1);
	}
}

// With thousands of threads the last ones may find no room. The page's warning still counts them.
void left_out_write(const struct left_out *left_out, struct out *out)
{
	uint64_t last_start = out_size(out) + left_out->room - THREAD_BYTES_MAX - STRETCH_BYTES_MAX;
	const struct thread *thread = NULL;

	out_char(out, '[');
	EACH_ELEMENT (const struct stretch, stretch, left_out->stretches) {
		if (out_size(out) > last_start)
			break;
		if (stretch->thread != thread) {
			out_printf(out, "%s[%u,\"%s\"", thread ? "],\n" : "",
				   stretch->thread->trace->index,
				   stretch->thread->is_task ? "task" : "thread");
			thread = stretch->thread;
			page_item(out, thread->label);
			page_item(out, thread->name);
		}
		out_printf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64, stretch->start,
			   stretch->end - stretch->start, stretch->calls);
	}
	out_string(out, thread ? "]]" : "]");
}
