#include "coverage/line_trace.h"

#include <signal.h>

struct code_position {
	const struct code *code;
	const struct code_block *block; // NULL if there is none to follow
};

// How far a call has come in its present block.
struct call_progress {
	const char *symbol;
	struct code_position at;
	uint32_t line, next_call;              // the next of each
	const struct code_line *last, *lowest; // of those passed since it came to the line
};

struct line_trace {
	struct code_position *positions; // by name index; for a function, its first block
	GArray *calls; // struct call_progress; the first is for blocks outside any call
	const struct code_block *early; // a block that belongs to the next enter
	bool hides;
	const struct thread *thread;
	line_visitor *visit;
	void *data;
};

void warn_of_missing_binary(const struct query *query, const struct module *module)
{
	query_warn(
		query,
		"the binary %s is needed, but is gone, stripped or rebuilt; give --debug-dir%s%s",
		module->path, module->build_id[0] ? " for build id " : "", module->build_id);
}

static void find_positions(struct line_trace *tracer, const struct query *query,
			   struct codes *codes, const struct trace *trace)
{
	EACH_POINTER (const struct site, site, trace->sites) {
		if (!site->module || site->module->is_planned ||
		    (site->kind != SITE_BLOCK && site->kind != SITE_FUNCTION))
			continue;

		const struct code *code = codes_find(codes, site->module);

		if (site->kind == SITE_FUNCTION) {
			tracer->positions[site->name->index] =
				(struct code_position){ code,
							code_first_block(code, site->address) };
			continue;
		}
		tracer->positions[site->name->index] =
			(struct code_position){ code, code_block_at(code, site->address) };
		if (!code)
			warn_of_missing_binary(query, site->module);
		else if (!tracer->positions[site->name->index].block)
			query_warn(query,
				   "cannot find some blocks of %s in its code, so their lines are "
				   "left out",
				   code->path);
		else if (!code->lines->len)
			query_warn(query, "%s has no line numbers; build it with -g", code->path);
	}
}

struct line_trace *line_trace_create(const struct query *query, struct codes *codes,
				     line_visitor *visit, void *data)
{
	struct line_trace *tracer = pool_new(query->pool, struct line_trace, 1);

	*tracer = (struct line_trace){
		.positions = pool_new(query->pool, struct code_position, query->run->names->len),
		.calls = pool_array(query->pool, struct call_progress),
		.hides = query->selection.names,
		.visit = visit,
		.data = data,
	};
	EACH_POINTER (const struct trace, trace, query->run->traces)
		find_positions(tracer, query, codes, trace);
	return tracer;
}

static struct call_progress *innermost(const struct line_trace *tracer)
{
	return &g_array_index(tracer->calls, struct call_progress, tracer->calls->len - 1);
}

// Visits the lines of the innermost call's block that begin at or before @address, and the first.
static void advance(struct line_trace *tracer, uint64_t address, uint32_t depth, bool is_sure)
{
	struct call_progress *call = innermost(tracer);
	const struct code_block *block = call->at.block;

	for (; block && call->line < block->end_line; call->line++) {
		const struct code_line *line = code_line(call->at.code, call->line);
		const struct code_line *last = call->last;
		bool moved = !last || last->line != line->line || last->file != line->file;
		bool is_new = moved || (line >= call->lowest && line <= last);

		if (line->address > address && call->line > block->first_line)
			break;
		tracer->visit(tracer->data, &(struct traced_line){ call->at.code, call->line, depth,
								   is_new, is_sure });
		call->last = line;
		call->lowest = moved ? line : MIN(line, call->lowest);
	}
}

static void begin_block(struct line_trace *tracer, struct code_position position)
{
	struct call_progress *call = innermost(tracer);

	call->at = position;
	call->line = position.block ? position.block->first_line : 0;
	call->next_call = position.block ? position.block->first_call : 0;
}

// Moves past the call in the block that entered @symbol. Return: its address, or 0 if none did.
static uint64_t take_call(struct call_progress *call, const char *symbol)
{
	uint32_t end = call->at.block ? call->at.block->end_call : 0, found = end;

	for (uint32_t i = call->next_call; i < end; i++) {
		const char *callee = code_call(call->at.code, i)->symbol;

		if (callee && !strcmp(callee, symbol)) {
			found = i;
			break;
		}
		if (!callee && found == end)
			found = i;
	}
	if (found == end)
		return 0;
	call->next_call = found + 1;
	return code_call(call->at.code, found)->address;
}

// Where the rest of the block has the line of @span, or 0.
static uint64_t find_span(const struct call_progress *call, const struct site *span)
{
	for (uint32_t i = call->line; call->at.block && i < call->at.block->end_line; i++)
		if (code_line(call->at.code, i)->line == span->line)
			return code_line(call->at.code, i)->address;
	return 0;
}

static void take_enter(struct line_trace *tracer, const struct event *event)
{
	const struct site *site = event_frame(event)->site;
	struct call_progress *caller = innermost(tracer);

	if (site->kind != SITE_FUNCTION) {
		advance(tracer, find_span(caller, site), event->depth - 1, true);
		return;
	}
	advance(tracer, take_call(caller, site->symbol), event->depth - 1, true);
	g_array_append_vals(tracer->calls, &(struct call_progress){ site->symbol }, 1);

	// The early block of a root may lie outside the selection.
	struct code_position first = tracer->positions[site->name->index];
	bool is_root = event->depth == 1 && !(event_frame(event)->flags & FRAME_NO_ENTER);

	if (first.block && first.block->is_early && (is_root || first.block == tracer->early))
		begin_block(tracer, first);
	tracer->early = NULL;
}

// A call that did not return has reached the exit(), longjmp() or throw of its block, if there is
// one. Return: its address, or 0.
static uint64_t find_way_out(const struct call_progress *call, const struct event *event)
{
	const struct ending *ending = &event->thread->trace->ending;
	bool has_exited = ending->kind == ENDING_EXITED ||
			  (ending->kind == ENDING_SIGNALED && ending->status == SIGABRT);

	if (!call->at.block || !(event_frame(event)->flags & FRAME_UNWOUND || has_exited))
		return 0;
	for (uint32_t i = call->next_call; i < call->at.block->end_call; i++)
		if (code_call(call->at.code, i)->is_final)
			return code_call(call->at.code, i)->address;
	return 0;
}

static void take_exit(struct line_trace *tracer, const struct event *event)
{
	const struct frame *frame = event_frame(event);
	bool returned = !(frame->flags & FRAME_NO_EXIT);

	if (frame->site->kind != SITE_FUNCTION)
		return;

	uint64_t reached = returned ? UINT64_MAX : find_way_out(innermost(tracer), event);

	advance(tracer, reached, event->depth, true);
	if (!reached)
		advance(tracer, UINT64_MAX, event->depth, false);
	g_array_set_size(tracer->calls, tracer->calls->len - 1);
	if (!returned)
		begin_block(tracer, (struct code_position){ 0 });
}

static void take_block(struct line_trace *tracer, const struct event *event)
{
	const struct site *site = event->mark.site;
	struct code_position position = tracer->positions[site->name->index];

	if (position.block && position.block->is_early) {
		tracer->early = position.block;
		return;
	}
	if (tracer->hides && g_strcmp0(site->symbol, innermost(tracer)->symbol))
		return;
	advance(tracer, UINT64_MAX, event->depth, true);
	begin_block(tracer, position);
}

void line_trace_take(struct line_trace *tracer, const struct event *event)
{
	if (unlikely(event->thread != tracer->thread)) {
		tracer->thread = event->thread;
		g_array_set_size(tracer->calls, 0);
		g_array_set_size(tracer->calls, 1);
	}
	if (event->kind == EVENT_ENTER) {
		take_enter(tracer, event);
	} else if (event->kind == EVENT_EXIT) {
		take_exit(tracer, event);
	} else if (event->mark.kind == MARK_BLOCK) {
		take_block(tracer, event);
	} else if (event->mark.kind == MARK_GAP) {
		advance(tracer, 0, event->depth, true);
		begin_block(tracer, (struct code_position){ 0 });
	}
}
