#include "compare/tokens.h"

#include "query/caveats.h"
#include "replay/fast_loop.h"

static bool may_lack_threads(const struct run *run)
{
	for (unsigned i = 0; i < run->traces->len; i++)
		if (!trace_is_whole(run->traces->pdata[i]))
			return true;
	return false;
}

void moves_init(struct moves *moves, const struct query *query, const struct keys *keys,
		struct thread *thread)
{
	bool is_whole = thread ? trace_is_whole(thread->trace) : !may_lack_threads(query->run);

	*moves = (struct moves){
		.window = g_new(struct move, MOVES_BATCH),
		.capacity = MOVES_BATCH,
		.walk = thread ? walk_create(thread, &query->selection) : NULL,
		.keys = keys,
		.last_key = is_whole ? KEY_END : KEY_GAP,
	};
	if (!thread)
		moves->window[moves->end++] = (struct move){ moves->last_key };
}

void moves_deinit(struct moves *moves)
{
	walk_destroy(moves->walk);
	g_free(moves->window);
}

// Return: whether the mark is a move.
static bool take_mark(struct moves *moves, const struct event *event, struct move *move)
{
	const struct mark *mark = &event->mark;

	if (mark->kind == MARK_GAP) {
		*move = (struct move){ .key = KEY_GAP, .time = event->time };
		return mark->count || moves->keys->has_blocks;
	}
	if (mark->kind != MARK_BLOCK)
		return false;

	uint32_t index = mark->site->name->index;
	const struct name *opened = moves->keys->opens[index];

	// Some compilers record a function's first block before its enter, which then says as much.
	// That shows at an outermost call, and holds for the recursive ones too.
	if (opened && !(event->depth && event_frame(event)->site->name == opened))
		moves->keys->of[index] = KEY_IGNORED;
	*move = (struct move){ moves->keys->of[index], mark->site->id,
			       block_counter_next(&moves->blocks, event->time), event->time };
	return move->key != KEY_IGNORED;
}

static uint32_t odd_exit_key(const struct moves *moves, uint32_t flags)
{
	if (flags & (FRAME_OPEN | FRAME_LATER))
		return moves->last_key;
	return flags & FRAME_EXIT_LOST ? KEY_GAP : KEY_UNWIND;
}

struct filling {
	struct move *move; // the next
	const uint32_t *keys;
};

static ALWAYS_INLINE void put_call(void *data, struct frame *frame,
				   G_GNUC_UNUSED struct frame *parent)
{
	struct filling *filling = data;
	const struct site *site = frame->site;

	*filling->move++ =
		(struct move){ filling->keys[frame->name], site->id, frame->id, frame->start };
}

static ALWAYS_INLINE void put_return(void *data, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct filling *filling = data;

	*filling->move++ = (struct move){ KEY_RETURN, frame->site->id, frame->id, frame->end };
}

static void fill(struct moves *moves, size_t end)
{
	struct filling filling = { &moves->window[moves->end], moves->keys->of };
	struct move *limit = &moves->window[end];
	struct track *track = walk_track(moves->walk);
	bool is_over = false;

	while (filling.move < limit && !is_over) {
		const struct event *event = walk_next(moves->walk);

		if (unlikely(!event)) {
			*filling.move++ =
				(struct move){ .key = moves->last_key, .time = UINT64_MAX };
		} else if (unlikely(event->kind == EVENT_MARK)) {
			if (!take_mark(moves, event, filling.move))
				continue;
			filling.move++;
		} else if (event->kind == EVENT_ENTER) {
			put_call(&filling, &event->stack[event->depth - 1], NULL);
		} else {
			struct frame *frame = &event->stack[event->depth - 1];

			put_return(&filling, frame, NULL);
			if (unlikely(frame->flags & FRAME_NO_EXIT))
				filling.move[-1].key = odd_exit_key(moves, frame->flags);
		}
		is_over = key_is_last(filling.move[-1].key);
		// It stops before a call without a name, whose key is a last one.
		if (!is_over)
			sprint(track, (size_t)(limit - filling.move), put_call, put_return,
			       &filling);
	}
	moves->end = (size_t)(filling.move - moves->window);
	if (is_over)
		walk_destroy(g_steal_pointer(&moves->walk));
}

size_t moves_look(struct moves *moves, size_t count)
{
	size_t ahead = moves->end - moves->at;

	if (ahead >= count || !moves->walk)
		return ahead;
	count = MAX(count, MOVES_BATCH);
	// With room to spare, so that a long look does not shift the window each time.
	if (moves->at + count > moves->capacity || !ahead) {
		memmove(moves->window, moves_next(moves), ahead * sizeof(struct move));
		moves->at = 0;
		moves->end = ahead;
		if (2 * count > moves->capacity) {
			moves->capacity = 2 * count;
			moves->window = g_renew(struct move, moves->window, moves->capacity);
		}
	}
	fill(moves, moves->at + count);
	return moves->end - moves->at;
}
