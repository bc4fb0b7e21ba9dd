#include "replay/scan.h"

#include <inttypes.h>

#define DAMAGE_NOTICES_MAX 10

void track_grow(struct track *track)
{
	struct frame *block = track->stack ? track->stack - 1 : NULL;

	track->capacity = track->capacity ? 2 * track->capacity : 16;
	block = g_renew(struct frame, block, track->capacity + 1);
	block[0] = (struct frame){ 0 };
	track->event.stack = track->stack = block + 1;
}

void track_foretell(struct track *track, struct frame *frame)
{
	struct fate fate = foresight_take(&track->foresight);

	frame->end = max_u64(min_u64(fate.end, track->window_end), frame->start);
	frame->flags |= fate.end > track->window_end ? FRAME_LATER : fate.flags;
}

static struct oddities *oddities(struct track *track)
{
	if (track->seeking)
		return &track->unseen;
	return track->apart ? track->apart : &track->thread->trace->run->oddities;
}

static void set_suspended(struct track *track, bool is_suspended)
{
	track->suspended = track_suspended(track);
	track->suspended_at = track->now;
	track->is_suspended = is_suspended;
}

static void expect(struct track *track, const struct site *site, uint64_t id, uint64_t time,
		   uint32_t flags)
{
	struct frame frame = { .site = site, .id = id, .begun = time, .flags = flags };

	if (site->id == SITE_UNKNOWN)
		frame.flags |= FRAME_UNKNOWN;
	if (id < track->steps.head.inherited_below)
		frame.flags |= FRAME_INHERITED;
	g_array_append_val(track->incoming, frame);
}

static void expect_nameless(struct track *track, size_t count, bool numbered)
{
	while (count--)
		expect(track, trace_site(track->thread->trace, SITE_UNKNOWN),
		       numbered ? track->next_id++ : 0, track->now, 0);
}

// Expects the frames in @list, which lie above @depth, except those that the stack has already.
// Return: the depth up to which the stack is right.
static uint32_t expect_list(struct track *track, struct text list, uint32_t depth, uint32_t have)
{
	const struct trace *trace = track->thread->trace;
	struct cursor cur = cursor_of(list);
	struct open_frame frame = { 0 };

	while (depth + track->incoming->len < DEPTH_MAX && frames_next(&cur, &frame)) {
		if (!track->incoming->len && depth < have && track->stack[depth].id == frame.id)
			depth++;
		else
			expect(track, trace_site(trace, record_site(frame.record)), frame.id,
			       trace_time(trace, min_u64(frame.time, track->steps.head.end)),
			       FRAME_EARLIER);
	}
	return depth;
}

// Makes the stack, with what is incoming, exactly @depth deep.
static void expect_depth(struct track *track, size_t depth)
{
	track->close_to = (uint32_t)min_u64(track->close_to, depth);
	if (track->close_to + track->incoming->len > depth)
		g_array_set_size(track->incoming, (unsigned)depth - track->close_to);
	expect_nameless(track, depth - track->close_to - track->incoming->len, false);
}

static void note_gap(struct track *track, uint64_t events, bool damaged)
{
	track->gap = (struct mark){ MARK_GAP, trace_site(track->thread->trace, SITE_UNKNOWN),
				    events + (track->gap_due ? track->gap.count : 0) };
	track->gap_due = true;
	oddities(track)->damaged += damaged ? events : 0;
}

// Brings the stack to what the chunk just loaded starts from, should chunks be missing before it.
static void join_up(struct track *track)
{
	const struct chunk_head *head = &track->steps.head;
	const struct trace *trace = track->thread->trace;
	bool follows = head->sequence == track->sequence + 1 && head->depth == track->depth;

	track->close_to = follows ? track->depth : 0;
	// A flight recorder leaves out a chunk that is larger than its store, and counts it as
	// lost.
	if (head->ordinal > track->ordinal)
		note_gap(track, head->ordinal - track->ordinal,
			 trace->damaged || !trace->info.keep);
	// A key chunk also gives the stand-ins of an earlier break their names back.
	if (head->flags & CHUNK_KEY)
		track->close_to = expect_list(track, head->base, 0, track->depth);
	expect_depth(track, head->depth);
}

// Takes a chunk's effect on the stack from its head alone.
static void skip_over(struct track *track)
{
	const struct chunk_head *head = &track->steps.head;

	expect_depth(track, head->kept);
	expect_list(track, head->opened, track->close_to, 0);
}

static void reach_end_of_chunk(struct track *track)
{
	const struct chunk_head *head = &track->steps.head;

	track->sequence = head->sequence;
	track->ordinal = head->ordinal + head->events + head->lost;
	track->jumped_below = head->jumped_below;
	track->next_id = head->first_id;
	track->step = track->mark = 0;
	track->close_flags = FRAME_EXIT_LOST;
}

static void load_chunk(struct track *track)
{
	struct thread *thread = track->thread;
	struct run *run = thread->trace->run;
	size_t chunk = track->chunk++;
	bool sound = steps_load(&track->steps, thread, chunk);

	join_up(track);
	if (!sound) {
		track->met_damage = true;
		if (!track->apart && run->warnings->len < DAMAGE_NOTICES_MAX)
			run_warn(run,
				 "%s is damaged at offset %" PRIu64 ": a chunk of %" PRIu64
				 " events is skipped",
				 thread->trace->path, thread_chunk(thread, chunk)->offset,
				 track->steps.head.events);
		note_gap(track, track->steps.head.events, true);
		oddities(track)->unreadable += track->steps.head.events;
		skip_over(track);
	}
	reach_end_of_chunk(track);
	oddities(track)->clock_jumps += !!(track->steps.head.flags & CHUNK_CLOCK_JUMP);
	oddities(track)->overflowed += track->steps.overflowed;
	if (track->lookahead) {
		foresee_frames(&track->foresight, thread, sound ? chunk : chunk + 1,
			       track->close_to, track->incoming->len);
		foresee_steps(&track->foresight, thread, chunk, &track->steps);
	}
}

// Return: whether the span at @depth had failed before.
static bool note_failure(struct track *track, uint32_t depth)
{
	if (!track->failed)
		track->failed = g_array_new(false, true, sizeof(uint64_t));
	if (track->failed->len <= depth)
		g_array_set_size(track->failed, depth + 1);

	uint64_t *id = &g_array_index(track->failed, uint64_t, depth), before = *id;

	*id = track->stack[depth - 1].id;
	return before && before == *id;
}

static const struct event *give_mark(struct track *track, const struct mark *mark)
{
	track->event.kind = EVENT_MARK;
	track->event.time = track->now;
	track->event.depth = track->depth;
	track->event.mark = *mark;
	track->event.mark.span = NULL;
	if (mark_is_about_span(mark->kind) && mark->count && mark->count <= track->depth)
		track->event.mark.span = &track->stack[track->depth - mark->count];
	else
		oddities(track)->misuses += mark_is_about_span(mark->kind);
	if (mark->kind == MARK_ERROR && track->event.mark.span)
		track->event.mark.repeats = note_failure(track, track->event.mark.span->depth);
	oddities(track)->marks_seen |= mark_bit(mark->kind);
	return &track->event;
}

// Return: the event, or NULL if the mark only makes others due.
static const struct event *take_mark(struct track *track)
{
	const struct mark *mark = &g_array_index(track->steps.marks, struct mark, track->mark++);
	struct cursor values = cursor_of(mark->values);
	struct oddities *odd = oddities(track);

	track->now = track->steps.times[track->step++];
	switch (mark->kind) {
	case MARK_UNWOUND:
	case MARK_EXITS_LOST:
		odd->unwound += mark->kind == MARK_UNWOUND ? mark->count : 0;
		track->close_to = track->depth - (uint32_t)mark->count;
		track->close_flags = mark_exit_flags(mark);
		return NULL;
	case MARK_ENTERS_LOST:
		expect_nameless(track, mark->count, true);
		return NULL;
	case MARK_INHERITED:
		expect(track, mark->site, track->next_id++, track->now, FRAME_INHERITED);
		return NULL;
	case MARK_GAP:
		track->next_id += mark->count / 2;
		odd->marks_lost += value_next_uint(&values);
		break;
	case MARK_STRAY:
		odd->strays++;
		break;
	case MARK_SUSPEND:
	case MARK_RESUME:
		set_suspended(track, mark->kind == MARK_SUSPEND);
		break;
	case MARK_MISUSE:
		odd->misuses++;
		break;
	case MARK_WAIT:
		odd->waits++;
		odd->wait_ns += value_next_uint(&values);
		break;
	default:
		break;
	}
	return give_mark(track, mark);
}

static const struct event *take_incoming(struct track *track)
{
	struct frame coming = g_array_index(track->incoming, struct frame, track->incoming_at++);

	if (track->incoming_at == track->incoming->len) {
		g_array_set_size(track->incoming, 0);
		track->incoming_at = 0;
	}
	track->now = max_u64(track->now, coming.begun);
	track_enter(track, coming.site, coming.id);
	track->stack[track->depth - 1].begun = coming.begun;
	track->stack[track->depth - 1].flags |= coming.flags;
	return &track->event;
}

// The first step that is past the limit.
static size_t find_plain_end(const struct track *track)
{
	size_t low = track->step, high = track->steps.count;

	if (low == high || track->steps.times[high - 1] <= track->limit)
		return high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (track->steps.times[middle] <= track->limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// There is nothing more up to the limit. Return: whether frames are left to close.
static bool finish(struct track *track, bool exhausted)
{
	uint64_t end = exhausted ? thread_open_until(track->thread) : UINT64_MAX;

	if (track->seeking || track->finished || (exhausted && track->thread->trace->loader))
		return false;
	track->finished = true;
	track->now = max_u64(track->now, min_u64(end, track->limit));
	track->close_to = 0;
	track->close_flags = end > track->limit ? FRAME_LATER : FRAME_OPEN;
	return true;
}

// Takes the next thing that is not yet due. Return: false at the end.
static bool proceed(struct track *track, const struct event **event)
{
	if (track->finished)
		return false;
	if (track->incoming->len) {
		if (g_array_index(track->incoming, struct frame, track->incoming_at).begun >
		    track->limit)
			return finish(track, false);
		*event = take_incoming(track);
	} else if (track->step < track->steps.count) {
		if (track->steps.times[track->step] > track->limit)
			return finish(track, false);
		if (track->steps.codes[track->step] == CODE_MARK) {
			*event = take_mark(track);
		} else {
			*event = track_take_plain(track);
			track->plain_end = find_plain_end(track);
		}
	} else if (track->chunk == track->stop) {
		return false;
	} else if (track->chunk < track->thread->chunks->len) {
		load_chunk(track);
	} else {
		return finish(track, true);
	}
	return true;
}

// Announces a frame that was open when the window began.
static const struct event *reopen(struct track *track)
{
	struct frame *frame = &track->stack[track->reopening++];

	frame->start = track->now;
	frame->children = 0;
	frame->suspended = track_suspended(track);
	frame->flags |= FRAME_EARLIER;
	track->event.kind = EVENT_ENTER;
	track->event.time = track->now;
	track->event.depth = track->reopening;
	return &track->event;
}

const struct event *track_next_slowly(struct track *track)
{
	const struct event *event = NULL;

	track->plain_end = 0;
	if (track->reopening < track->reopened)
		return reopen(track);
	do {
		if (track->gap_due) {
			track->gap_due = false;
			return give_mark(track, &track->gap);
		}
		if (track->close_flags && track->depth > track->close_to)
			return track_exit(track, track->close_flags);
		track->close_flags = 0;
	} while (proceed(track, &event) && !event);
	return event;
}

// The first chunk that ends at @time or later.
static size_t find_chunk(const struct thread *thread, uint64_t time)
{
	size_t low = 0, high = thread->chunks->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (trace_time(thread->trace, thread_chunk(thread, middle)->end) < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t thread_time_before(const struct thread *thread, uint64_t id)
{
	size_t low = 0, high = thread->chunks->len;
	struct steps steps = { 0 };

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (steps_load_head(&steps, thread, middle) && steps.head.next_id <= id)
			low = middle + 1;
		else
			high = middle;
	}
	steps_deinit(&steps);
	return low ? thread_chunk(thread, low - 1)->end + thread->trace->time_shift : 0;
}

uint64_t thread_time_ahead_of(const struct thread *thread, uint64_t time)
{
	size_t chunk = find_chunk(thread, time);

	return chunk > 1 ? trace_time(thread->trace, thread_chunk(thread, chunk - 2)->end) : 0;
}

uint64_t thread_real_time(const struct thread *thread, uint64_t time)
{
	uint64_t real = thread->trace->run->origin_real_ns + time;
	struct steps steps = { 0 };

	if (steps_load_head(&steps, thread,
			    min_u64(find_chunk(thread, time), thread->chunks->len - 1)) &&
	    steps.head.real_offset)
		real = time - thread->trace->time_shift + steps.head.real_offset;
	steps_deinit(&steps);
	return real;
}

void track_skip_to_chunk(struct track *track, size_t target)
{
	bool lookahead = track->lookahead;
	size_t chunk = target ? target - 1 : 0;

	while (chunk && !(thread_chunk(track->thread, chunk)->flags & CHUNK_KEY))
		chunk--;
	track->lookahead = false;
	for (; chunk < target; chunk++) {
		steps_load_head(&track->steps, track->thread, chunk);
		join_up(track);
		skip_over(track);
		reach_end_of_chunk(track);
		set_suspended(track, track->steps.head.flags & CHUNK_SUSPENDED);
		track->depth = track->close_to;
		while (track->incoming->len)
			take_incoming(track);
	}
	track->gap_due = false;
	track->close_flags = 0;
	track->chunk = target;
	track->lookahead = lookahead;
	if (!lookahead)
		return;
	foresee_frames(&track->foresight, track->thread, target, 0, track->depth);
	for (uint32_t i = 0; i < track->depth; i++)
		track_foretell(track, &track->stack[i]);
}

static void seek(struct track *track, uint64_t from)
{
	track->seeking = true;
	track_skip_to_chunk(track, find_chunk(track->thread, from));
	track->limit = from - 1;
	while (track_next(track))
		;
	// The chunk that was loaded last reaches into the window.
	track->thread->trace->run->oddities.overflowed += track->steps.overflowed;
	track->seeking = false;
	track->limit = track->window_end;
	track->now = from;
	track->finished = from > thread_open_until(track->thread) || from > track->limit;
	track->reopened = track->finished ? 0 : track->depth;
}

void track_init(struct track *track, struct thread *thread, const struct selection *selection)
{
	*track = (struct track){
		.event.thread = thread,
		.thread = thread,
		.stop = SIZE_MAX,
		.now = thread->first,
		.ordinal = thread->dropped,
		.limit = selection->to ? selection->to : UINT64_MAX,
		.lookahead = selection->lookahead || selection->min,
		.incoming = g_array_new(false, false, sizeof(struct frame)),
	};
	track->window_end = track->limit;
	track_grow(track);
	if (selection->from > thread->first)
		seek(track, selection->from);
	else
		track->finished = thread->first > track->limit;
}

void track_deinit(struct track *track)
{
	g_free(track->stack - 1);
	g_array_unref(track->incoming);
	if (track->failed)
		g_array_unref(track->failed);
	steps_deinit(&track->steps);
	foresight_deinit(&track->foresight);
}
