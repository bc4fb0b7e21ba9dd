#include "replay/scan.h"

#include <inttypes.h>

#include "base/sentences.h"

#define DAMAGE_NOTICES_MAX 10

void scan_grow(struct scan *scan)
{
	struct frame *block = scan->stack ? scan->stack - 1 : NULL;

	scan->capacity = scan->capacity ? 2 * scan->capacity : 16;
	block = g_renew(struct frame, block, scan->capacity + 1);
	block[0] = (struct frame){ 0 };
	scan->event.stack = scan->stack = block + 1;
}

void scan_set_end(struct scan *scan, struct frame *frame)
{
	struct span_end end = lookahead_take(&scan->ahead);

	frame->end = max_u64(min_u64(end.end, scan->window_end), frame->start);
	frame->flags |= end.end > scan->window_end ? FRAME_LATER : end.flags;
}

static struct anomalies *anomalies(struct scan *scan)
{
	return scan->seeking ? &scan->unseen : &scan->walker->anomalies;
}

static void set_suspended(struct scan *scan, bool is_suspended)
{
	scan->suspended = scan_clocks(scan).suspended;
	scan->suspended_at = scan->now;
	scan->is_suspended = is_suspended;
}

// Runs the clocks of the shares from now up to @time, of which the trace says nothing.
static void pass_unknown(struct scan *scan, uint64_t time)
{
	if (scan->has_shares && !scan->seeking && !scan->is_suspended && time > scan->now)
		share_clocks_run(&scan->clocks, (struct shares){ .unknown = time - scan->now });
}

// Likewise for a @time that is not past the next step. Chunks may be missing before the first.
static void pass_step(struct scan *scan, uint64_t time)
{
	if (likely(!scan->has_shares))
		return;
	const struct steps *steps = &scan->steps;
	uint64_t start = min_u64(trace_time(scan->thread->trace, steps->head.start), time);

	if (!scan->step)
		pass_unknown(scan, start);
	if (share_clocks_next_step(&scan->clocks, steps->absences) != scan->step)
		return;
	size_t at = scan->clocks.next++;

	if (!scan->is_suspended)
		share_clocks_take(&scan->clocks,
				  &g_array_index(steps->absences, struct absence, at),
				  time - CLAMP(scan->now, start, time), scan->stack, scan->depth);
}

// After an attach no other trace has such a call, so it counts in this one.
static uint32_t flag_of_inherited(const struct scan *scan)
{
	return scan->thread->trace->info.attached ? FRAME_EARLIER : FRAME_INHERITED;
}

static void expect(struct scan *scan, const struct site *site, uint64_t id, uint64_t time,
		   uint32_t flags)
{
	struct frame frame = { .site = site, .id = id, .begun = time, .flags = flags };

	if (site->id == SITE_UNKNOWN)
		frame.flags |= FRAME_UNKNOWN;
	if (id < scan->steps.head.inherited_below)
		frame.flags |= flag_of_inherited(scan);
	g_array_append_val(scan->incoming, frame);
}

static void expect_nameless(struct scan *scan, size_t count, bool numbered)
{
	while (count--)
		expect(scan, trace_site(scan->thread->trace, SITE_UNKNOWN),
		       numbered ? scan->next_id++ : 0, scan->now, 0);
}

// Queues enters for the frames in @list, which lie above @depth, except for those that the stack
// has already. Return: the depth up to which the stack is right.
static uint32_t expect_list(struct scan *scan, struct text list, uint32_t depth, uint32_t have)
{
	const struct trace *trace = scan->thread->trace;
	struct cursor cur = cursor_of(list);
	struct open_frame frame = { 0 };

	while (depth + scan->incoming->len < DEPTH_MAX && frames_next(&cur, &frame)) {
		if (!scan->incoming->len && depth < have && scan->stack[depth].id == frame.id)
			depth++;
		else
			expect(scan, trace_site(trace, record_site(frame.record)), frame.id,
			       trace_time(trace, min_u64(frame.time, scan->steps.head.end)),
			       FRAME_EARLIER);
	}
	return depth;
}

// Makes the stack exactly @depth deep, once the queued enters and exits have been given.
static void expect_depth(struct scan *scan, size_t depth)
{
	scan->close_to = (uint32_t)min_u64(scan->close_to, depth);
	if (scan->close_to + scan->incoming->len > depth)
		g_array_set_size(scan->incoming, (unsigned)depth - scan->close_to);
	expect_nameless(scan, depth - scan->close_to - scan->incoming->len, false);
}

static void note_gap(struct scan *scan, uint64_t events, bool damaged)
{
	scan->gap = (struct mark){ MARK_GAP, trace_site(scan->thread->trace, SITE_UNKNOWN),
				   events + (scan->gap_due ? scan->gap.count : 0) };
	scan->gap_due = true;
	anomalies(scan)->damaged += damaged ? events : 0;
}

// If chunks are missing before the one just loaded, queues the gap, exits and enters that bridge
// them.
static void join_up(struct scan *scan)
{
	const struct chunk_head *head = &scan->steps.head;
	const struct trace *trace = scan->thread->trace;
	bool follows = head->sequence == scan->sequence + 1 && head->depth == scan->depth;

	scan->close_to = follows ? scan->depth : 0;
	// A flight recorder leaves out a chunk that is larger than its store, and counts it as
	// lost.
	if (head->ordinal > scan->ordinal)
		note_gap(scan, head->ordinal - scan->ordinal,
			 trace->damaged || !(trace->info.keep || trace->resumed_at));
	// A key chunk lists its open frames, so it also replaces the nameless ones of an earlier
	// gap.
	if (head->flags & CHUNK_KEY)
		scan->close_to = expect_list(scan, head->base, 0, scan->depth);
	expect_depth(scan, head->depth);
}

// Takes a chunk's effect on the stack from its head alone.
static void skip_over(struct scan *scan)
{
	const struct chunk_head *head = &scan->steps.head;

	expect_depth(scan, head->kept);
	expect_list(scan, head->opened, scan->close_to, 0);
}

static void reach_end_of_chunk(struct scan *scan)
{
	const struct chunk_head *head = &scan->steps.head;

	scan->sequence = head->sequence;
	scan->ordinal = head->ordinal + head->events + head->lost;
	scan->jumped_below = head->jumped_below;
	scan->next_id = head->first_id;
	scan->step = scan->mark = scan->clocks.next = 0;
	scan->close_flags = FRAME_EXIT_LOST;
}

static void load_chunk(struct scan *scan)
{
	const struct thread *thread = scan->thread;
	struct walker *walker = scan->walker;
	size_t chunk = scan->chunk++;
	bool sound = steps_load(&scan->steps, &walker->unpacker, thread, chunk);

	join_up(scan);
	if (!sound) {
		walker->met_damage = true;
		if (walker->warnings &&
		    walker->warnings->len + thread->trace->run->warnings->len < DAMAGE_NOTICES_MAX)
			sentences_add(walker->warnings,
				      "%s is damaged at offset %" PRIu64 ": a chunk of %" PRIu64
				      " events is skipped",
				      thread_chunk(thread, chunk)->file->path,
				      thread_chunk(thread, chunk)->offset, scan->steps.head.events);
		note_gap(scan, scan->steps.head.events, true);
		anomalies(scan)->unreadable += scan->steps.head.events;
		skip_over(scan);
	}
	reach_end_of_chunk(scan);
	walker_advance(walker, 1);
	anomalies(scan)->clock_jumps += !!(scan->steps.head.flags & CHUNK_CLOCK_JUMP);
	anomalies(scan)->overflowed += scan->steps.overflowed;
	if (scan->lookahead) {
		lookahead_add_frames(&scan->ahead, sound ? chunk : chunk + 1, scan->close_to,
				     scan->incoming->len, sound);
		lookahead_add_steps(&scan->ahead, chunk, &scan->steps);
	}
}

// Return: whether the span at @depth had failed before.
static bool note_failure(struct scan *scan, uint32_t depth)
{
	if (!scan->failed)
		scan->failed = g_array_new(false, true, sizeof(uint64_t));
	if (scan->failed->len <= depth)
		g_array_set_size(scan->failed, depth + 1);

	uint64_t *id = &g_array_index(scan->failed, uint64_t, depth), before = *id;

	*id = scan->stack[depth - 1].id;
	return before && before == *id;
}

static const struct event *give_mark(struct scan *scan, const struct mark *mark)
{
	scan->event.kind = EVENT_MARK;
	scan->event.time = scan->now;
	scan->event.depth = scan->depth;
	scan->event.mark = *mark;
	scan->event.mark.span = NULL;
	if (mark_is_about_span(mark->kind) && mark->count && mark->count <= scan->depth)
		scan->event.mark.span = &scan->stack[scan->depth - mark->count];
	if (!scan->is_filtered)
		oddities_add_mark(&anomalies(scan)->local, &scan->event.mark);
	if (mark->kind == MARK_ERROR && scan->event.mark.span)
		scan->event.mark.repeats = note_failure(scan, scan->event.mark.span->depth);
	anomalies(scan)->marks_seen |= mark_bit(mark->kind);
	return &scan->event;
}

// Whether the @count frames that the last step unwound were ended by the return of the function
// below them. A jump has a time of its own, which a fine clock tells from that of the next exit.
static bool is_abandonment(const struct scan *scan, uint64_t count)
{
	uint64_t clock = scan->thread->trace->info.clock;
	const struct frame *outermost = &scan->stack[scan->depth - count];

	return (clock == CLOCK_KIND_RDTSC || clock == CLOCK_KIND_MONOTONIC) && count &&
	       count < scan->depth && scan->step < scan->steps.count &&
	       scan->steps.codes[scan->step] == CODE_EXIT &&
	       scan->steps.times[scan->step] == scan->now &&
	       outermost->site->kind == SITE_FUNCTION && outermost[-1].site->kind == SITE_FUNCTION;
}

// Return: the event, or NULL if the mark only queues enters or exits.
static const struct event *take_mark(struct scan *scan)
{
	const struct mark *mark = &g_array_index(scan->steps.marks, struct mark, scan->mark++);
	struct anomalies *met = anomalies(scan);

	scan->now = scan->steps.times[scan->step++];
	switch (mark->kind) {
	case MARK_UNWOUND:
	case MARK_EXITS_LOST:
		met->abandoned += mark->kind == MARK_UNWOUND && is_abandonment(scan, mark->count);
		scan->close_to = scan->depth - (uint32_t)mark->count;
		scan->close_flags = mark_exit_flags(mark);
		return NULL;
	case MARK_ENTERS_LOST:
		expect_nameless(scan, mark->count, true);
		return NULL;
	case MARK_INHERITED:
		expect(scan, mark->site, scan->next_id++, scan->now, flag_of_inherited(scan));
		return NULL;
	case MARK_GAP:
		scan->next_id += mark->count / 2;
		met->marks_lost += mark_number(mark);
		break;
	case MARK_SUSPEND:
	case MARK_RESUME:
		set_suspended(scan, mark->kind == MARK_SUSPEND);
		break;
	default:
		break;
	}
	return give_mark(scan, mark);
}

static const struct event *take_incoming(struct scan *scan)
{
	struct frame coming = g_array_index(scan->incoming, struct frame, scan->incoming_at++);

	if (scan->incoming_at == scan->incoming->len) {
		g_array_set_size(scan->incoming, 0);
		scan->incoming_at = 0;
	}
	pass_unknown(scan, coming.begun);
	scan->now = max_u64(scan->now, coming.begun);
	scan_enter(scan, coming.site, coming.id);
	scan->stack[scan->depth - 1].begun = coming.begun;
	scan->stack[scan->depth - 1].flags |= coming.flags;
	return &scan->event;
}

// The first step that is past the limit, or has an absence.
static size_t find_plain_end(const struct scan *scan)
{
	size_t low = scan->step,
	       high = min_u64(scan->steps.count,
			      share_clocks_next_step(&scan->clocks, scan->steps.absences));

	if (low == high || scan->steps.times[high - 1] <= scan->limit)
		return high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (scan->steps.times[middle] <= scan->limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// Ends the scan, which has no more steps up to its limit. Return: whether frames are left to close.
static bool finish(struct scan *scan, bool exhausted)
{
	uint64_t end = exhausted ? thread_open_until(scan->thread) : UINT64_MAX;

	if (scan->seeking || scan->finished || (exhausted && scan->thread->trace->loader))
		return false;
	scan->finished = true;
	if (exhausted || scan->incoming->len)
		pass_unknown(scan, min_u64(end, scan->limit));
	else
		pass_step(scan, scan->limit);
	scan->now = max_u64(scan->now, min_u64(end, scan->limit));
	scan->close_to = 0;
	scan->close_flags = end > scan->limit ? FRAME_LATER : FRAME_OPEN;
	return true;
}

// Takes a queued enter, a step or a chunk, and may set *@event. Return: false at the end.
static bool proceed(struct scan *scan, const struct event **event)
{
	if (scan->finished)
		return false;
	if (scan->incoming->len) {
		if (g_array_index(scan->incoming, struct frame, scan->incoming_at).begun >
		    scan->limit)
			return finish(scan, false);
		*event = take_incoming(scan);
	} else if (scan->step < scan->steps.count) {
		if (scan->steps.times[scan->step] > scan->limit)
			return finish(scan, false);
		pass_step(scan, scan->steps.times[scan->step]);
		if (scan->steps.codes[scan->step] == CODE_MARK) {
			*event = take_mark(scan);
		} else {
			*event = scan_take_plain(scan);
			scan->plain_end = find_plain_end(scan);
		}
	} else if (scan->chunk == scan->stop || walker_is_cancelled(scan->walker)) {
		return false;
	} else if (scan->chunk < scan->thread->chunks->len) {
		load_chunk(scan);
	} else {
		return finish(scan, true);
	}
	return true;
}

// Announces a frame that was open when the window began.
static const struct event *reopen(struct scan *scan)
{
	struct frame *frame = &scan->stack[scan->reopening++];

	frame->start = scan->now;
	frame->times = (struct times){ 0 };
	times_subtract_shares(&frame->times, scan_clocks(scan));
	frame->flags |= FRAME_EARLIER;
	scan->event.kind = EVENT_ENTER;
	scan->event.time = scan->now;
	scan->event.depth = scan->reopening;
	return &scan->event;
}

const struct event *scan_next_slowly(struct scan *scan)
{
	const struct event *event = NULL;

	scan->plain_end = 0;
	if (scan->reopening < scan->reopened)
		return reopen(scan);
	do {
		if (scan->gap_due) {
			scan->gap_due = false;
			return give_mark(scan, &scan->gap);
		}
		if (scan->close_flags && scan->depth > scan->close_to) {
			event = scan_exit(scan, scan->close_flags);
			if (!scan->is_filtered)
				oddities_add_exit(&anomalies(scan)->local, event_frame(event));
			return event;
		}
		scan->close_flags = 0;
	} while (proceed(scan, &event) && !event);
	return event;
}

void scan_skip_to_chunk(struct scan *scan, size_t target)
{
	bool lookahead = scan->lookahead;
	size_t chunk = target ? target - 1 : 0;

	while (chunk && !(thread_chunk(scan->thread, chunk)->flags & CHUNK_KEY))
		chunk--;
	scan->lookahead = false;
	for (; chunk < target; chunk++) {
		chunk_head_load(&scan->steps.head, &scan->walker->unpacker, scan->thread, chunk);
		join_up(scan);
		skip_over(scan);
		reach_end_of_chunk(scan);
		set_suspended(scan, scan->steps.head.flags & CHUNK_SUSPENDED);
		scan->depth = scan->close_to;
		while (scan->incoming->len)
			take_incoming(scan);
	}
	scan->gap_due = false;
	scan->close_flags = 0;
	scan->chunk = target;
	walker_advance(scan->walker, target);
	scan->lookahead = lookahead;
	if (!lookahead)
		return;
	lookahead_add_frames(&scan->ahead, target, 0, scan->depth, false);
	for (uint32_t i = 0; i < scan->depth; i++)
		scan_set_end(scan, &scan->stack[i]);
}

void scan_begin_within(struct scan *scan, size_t chunk)
{
	const struct trace *trace = scan->thread->trace;
	struct chunk_head first;

	chunk_head_load(&first, &scan->walker->unpacker, scan->thread, 0);
	scan->seeking = true;
	scan_skip_to_chunk(scan, chunk);
	scan->seeking = false;
	scan->now = trace_time(trace, thread_recorded_end(scan->thread, scan->chunk));
	for (struct frame *frame = scan->stack; frame < scan->stack + scan->depth; frame++)
		if (frame->id >= first.first_id &&
		    !(trace->info.attached && frame->id < scan->steps.head.inherited_below))
			frame->flags &= ~(uint32_t)FRAME_EARLIER;
}

static void seek(struct scan *scan, uint64_t from)
{
	scan->seeking = true;
	scan_skip_to_chunk(scan, thread_find_chunk(scan->thread, from));
	scan->limit = from - 1;
	while (scan_next(scan))
		;
	// The chunk that was loaded last reaches into the window, so its overflows count.
	scan->walker->anomalies.overflowed += scan->steps.overflowed;
	scan->seeking = false;
	scan->limit = scan->window_end;
	scan->now = from;
	scan->finished = from > thread_open_until(scan->thread) || from > scan->limit;
	scan->reopened = scan->finished ? 0 : scan->depth;
}

void scan_init(struct scan *scan, struct walker *walker, const struct thread *thread,
	       const struct selection *selection)
{
	*scan = (struct scan){
		.event = { .thread = thread, .clocks = &scan->clocks.placed },
		.has_shares = thread->trace->run->sched,
		.walker = walker,
		.thread = thread,
		.ahead = { &walker->unpacker, thread },
		.stop = SIZE_MAX,
		.now = thread_counted_from(&walker->unpacker, thread, selection),
		.ordinal = thread->dropped,
		.limit = selection->to ? selection->to : UINT64_MAX,
		.lookahead = selection->lookahead || selection->min,
		.incoming = g_array_new(false, false, sizeof(struct frame)),
	};
	scan->window_end = scan->limit;
	scan_grow(scan);
	if (selection->from > scan->now)
		seek(scan, selection->from);
	else
		scan->finished = thread->first > scan->limit;
}

void scan_deinit(struct scan *scan)
{
	g_free(scan->stack - 1);
	g_array_unref(scan->incoming);
	g_clear_pointer(&scan->failed, g_array_unref);
	steps_deinit(&scan->steps);
	lookahead_deinit(&scan->ahead);
}
