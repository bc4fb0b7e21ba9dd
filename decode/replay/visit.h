// replay_visit() passes the events of a replay to a visitor, whose code is compiled into it.
//
// Most events go through the fast loop, which reads a chunk's columns directly. That loop takes
// only named enters and their recorded exits, so the compiler knows that its frames have no flags
// and were never suspended. Marks, gaps, interleaved threads and filtered walks go the general way,
// through replay_next(), to the same visitor.
#pragma once

#include "replay/replay.h"
#include "replay/scan.h"

// The @parent of a root is a stand-in, which is all zeroes unless a visitor has changed it. Of a
// @parent only `id`, `flags` and `user` may be used, and of either frame only `user` changed.
typedef void frame_visitor(void *data, struct frame *frame, struct frame *parent);

// Define it as a static constant, with ALWAYS_INLINE functions. Any of them may be NULL.
struct visitor {
	frame_visitor *enter, *leave;
	// Sees each event that goes the general way, before `enter` or `leave` does. That includes
	// every mark, the event after each mark, and the first enter or exit after a change of
	// thread.
	void (*event)(void *data, const struct event *event);
	// How many more events the visitor can take. Without this there is no limit.
	size_t (*room)(const void *data);
	bool lookahead; // the fast loop runs only if the selection's `lookahead` is the same
};

// The stack as the fast loop keeps it. Frames above `base` are completed when the loop stops.
struct fast_loop_stack {
	struct frame *base, *top;
	struct frame parent; // stands for *top
};

static ALWAYS_INLINE void fast_loop_load_top(struct fast_loop_stack *stack)
{
	stack->parent.id = stack->top->id;
	stack->parent.flags = stack->top == stack->base ? stack->base->flags : 0;
	stack->parent.times.self = stack->top->times.self;
	stack->parent.user = stack->top->user;
}

static ALWAYS_INLINE void fast_loop_store_top(struct fast_loop_stack *stack)
{
	stack->top->times.self = stack->parent.times.self;
	stack->top->user = stack->parent.user;
}

// Enters @frame. Storing it first frees registers for the visitor.
static ALWAYS_INLINE void fast_loop_push(struct fast_loop_stack *stack, struct frame *frame,
					 frame_visitor *enter, void *data)
{
	struct frame *above = stack->top + 1;

	above->site = frame->site;
	above->id = frame->id;
	above->start = frame->start;
	above->name = frame->name;
	enter(data, frame, &stack->parent);
	fast_loop_store_top(stack);
	stack->top = above;
	stack->parent = *frame;
}

static ALWAYS_INLINE void fast_loop_pop(struct fast_loop_stack *stack, struct frame *frame)
{
	const struct frame *top = stack->top--;

	frame_begin(frame, stack->parent.depth--, top->site, top->name, top->id, top->start);
	frame->times.self = stack->parent.times.self;
	frame->user = stack->parent.user;
	fast_loop_load_top(stack);
}

static ALWAYS_INLINE void visit_nothing(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct frame *frame,
					G_GNUC_UNUSED struct frame *parent)
{
}

// Takes from none to @most events.
static ALWAYS_INLINE void fast_loop(struct scan *scan, bool lookahead, size_t most,
				    frame_visitor *enter, frame_visitor *leave, void *data)
{
	if (!scan || scan->step >= scan->plain_end || scan->lookahead != lookahead ||
	    scan->is_suspended || scan->next_id < scan->jumped_below || !most)
		return;
	const struct site *const *sites = (void *)scan->thread->trace->sites->pdata;
	const uint32_t *names = (void *)scan->thread->trace->name_indexes->data;
	const size_t site_count = scan->thread->trace->name_indexes->len;
	const uint32_t *codes = scan->steps.codes + scan->step;
	const uint64_t *times = scan->steps.times + scan->step;
	// The loop leaves the last step, because an enter looks at the step after it.
	const uint32_t *end = codes + min_u64(most, scan->plain_end - scan->step) - 1;
	struct frame *const base = scan->stack + scan->depth - 1;
	const struct frame *last = scan->stack + scan->capacity - 1;
	struct fast_loop_stack stack = { base, base, { .depth = scan->depth } };
	uint64_t id = scan->next_id;

	fast_loop_load_top(&stack);
	while (codes < end) {
		size_t code = *codes;
		struct frame frame;

		if (code == CODE_EXIT) {
			if (unlikely(stack.top == base))
				break;
			fast_loop_pop(&stack, &frame);
			frame_end(&frame, &stack.parent, *times++, 0);
			codes++;
			leave(data, &frame, &stack.parent);
			continue;
		}
		// CODE_MARK reads as SITE_UNKNOWN, which has no name, so a mark stops the loop.
		if (unlikely(code > site_count || names[code - 1] == NO_NAME))
			break;
		// Most calls make no other, and their frames need never be stored.
		if (codes[1] == CODE_EXIT) {
			frame_begin(&frame, stack.parent.depth + 1, sites[code - 1],
				    names[code - 1], id, *times);
			if (lookahead)
				frame.end = lookahead_take(&scan->ahead).end;
			enter(data, &frame, &stack.parent);
			frame_end(&frame, &stack.parent, times[1], 0);
			leave(data, &frame, &stack.parent);
			codes += 2;
			times += 2;
			id++;
			continue;
		}
		if (unlikely(stack.top == last || (lookahead && !scan_exit_is_ahead(scan))))
			break;
		frame_begin(&frame, stack.parent.depth + 1, sites[code - 1], names[code - 1], id,
			    *times);
		if (lookahead)
			stack.top[1].end = frame.end = lookahead_take(&scan->ahead).end;
		fast_loop_push(&stack, &frame, enter, data);
		codes++;
		times++;
		id++;
	}
	fast_loop_store_top(&stack);
	for (struct frame *open = base + 1; open <= stack.top; open++) {
		open->times = (struct times){ .self = open->times.self };
		times_subtract_shares(&open->times, scan_clocks(scan));
		open->begun = open->start;
		open->end = lookahead ? open->end : 0;
		open->flags = 0;
		open->depth = ++scan->depth;
	}
	scan->next_id = id;
	scan->now = times[-1];
	scan->step = (size_t)(codes - scan->steps.codes);
}

// Return: false at the end of the replay, or true if the visitor has no more room.
static ALWAYS_INLINE bool replay_visit(struct replay *replay, const struct visitor *visitor,
				       void *data)
{
	frame_visitor *enter = visitor->enter ? visitor->enter : visit_nothing;
	frame_visitor *leave = visitor->leave ? visitor->leave : visit_nothing;
	struct frame none = { 0 };

	while (!visitor->room || visitor->room(data)) {
		const struct event *event = replay_next(replay);

		if (unlikely(!event))
			return false;
		if (visitor->event)
			visitor->event(data, event);
		if (event->kind == EVENT_MARK)
			continue;

		struct frame *frame = &event->stack[event->depth - 1];
		struct frame *parent = event->depth > 1 ? frame - 1 : &none;

		if (event->kind == EVENT_ENTER)
			enter(data, frame, parent);
		else
			leave(data, frame, parent);
		fast_loop(replay->scan, visitor->lookahead,
			  visitor->room ? visitor->room(data) : SIZE_MAX, enter, leave, data);
	}
	return true;
}
