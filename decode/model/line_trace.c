#include "model/line_trace.h"

#include <signal.h>

struct spot {
	const struct code *code;
	const struct code_block *block; // NULL if there is none to follow
};

// How far a call has come in its present block.
struct cursor_in_call {
	const char *symbol;
	struct spot at;
	uint32_t line, call;                   // the next of each
	const struct code_line *last, *lowest; // of those passed since it came to the line
};

struct trail {
	struct spot *spots; // by name index; for a function, its first block
	GArray *calls;      // struct cursor_in_call; the first is for blocks outside any call
	const struct code_block *early; // a block that belongs to the next enter
	bool hides;
	const struct thread *thread;
	trail_visitor *visit;
	void *data;
};

void warn_of_missing_binary(struct run *run, const struct module *module)
{
	run_warn(
		run,
		"the binary %s is needed, but it is gone, stripped or rebuilt; --debug-dir names a "
		"folder with an unstripped copy%s%s",
		module->path, module->build_id[0] ? " of build id " : "", module->build_id);
}

static void find_spots(struct trail *trail, struct codes *codes, const struct trace *trace)
{
	for (unsigned i = 0; i < trace->sites->len; i++) {
		const struct site *site = trace->sites->pdata[i];

		if (!site || !site->module ||
		    (site->kind != SITE_BLOCK && site->kind != SITE_FUNCTION))
			continue;

		const struct code *code = codes_find(codes, site->module);

		if (site->kind == SITE_FUNCTION) {
			trail->spots[site->name->index] =
				(struct spot){ code, code_first_block(code, site->address) };
			continue;
		}
		trail->spots[site->name->index] =
			(struct spot){ code, code_block_at(code, site->address) };
		if (!code)
			warn_of_missing_binary(trace->run, site->module);
		else if (!code->lines->len)
			run_warn(trace->run, "%s has no line numbers; build it with -g",
				 code->path);
	}
}

struct trail *trail_create(struct run *run, const struct selection *selection, struct codes *codes,
			   trail_visitor *visit, void *data)
{
	struct trail *trail = g_new(struct trail, 1);

	*trail = (struct trail){
		.spots = g_new0(struct spot, run->names->len),
		.calls = g_array_new(false, true, sizeof(struct cursor_in_call)),
		.hides = selection->names,
		.visit = visit,
		.data = data,
	};
	for (unsigned i = 0; i < run->traces->len; i++)
		find_spots(trail, codes, run->traces->pdata[i]);
	return trail;
}

void trail_destroy(struct trail *trail)
{
	g_free(trail->spots);
	g_array_unref(trail->calls);
	g_free(trail);
}

static struct cursor_in_call *innermost(const struct trail *trail)
{
	return &g_array_index(trail->calls, struct cursor_in_call, trail->calls->len - 1);
}

// Visits the lines of the innermost call's block that begin at or before @address, and the first.
static void advance(struct trail *trail, uint64_t address, uint32_t depth, bool is_sure)
{
	struct cursor_in_call *cursor = innermost(trail);
	const struct code_block *block = cursor->at.block;

	for (; block && cursor->line < block->end_line; cursor->line++) {
		const struct code_line *line = code_line(cursor->at.code, cursor->line);
		const struct code_line *last = cursor->last;
		bool moved = !last || last->line != line->line || last->file != line->file;
		bool is_new = moved || (line >= cursor->lowest && line <= last);

		if (line->address > address && cursor->line > block->first_line)
			break;
		trail->visit(trail->data, &(struct trail_step){ cursor->at.code, cursor->line,
								depth, is_new, is_sure });
		cursor->last = line;
		cursor->lowest = moved ? line : MIN(line, cursor->lowest);
	}
}

static void begin_block(struct trail *trail, struct spot spot)
{
	struct cursor_in_call *cursor = innermost(trail);

	cursor->at = spot;
	cursor->line = spot.block ? spot.block->first_line : 0;
	cursor->call = spot.block ? spot.block->first_call : 0;
}

// Moves past the call in the block that entered @symbol. Return: its address, or 0 if none did.
static uint64_t take_call(struct cursor_in_call *cursor, const char *symbol)
{
	uint32_t end = cursor->at.block ? cursor->at.block->end_call : 0, found = end;

	for (uint32_t i = cursor->call; i < end; i++) {
		const char *callee = code_call(cursor->at.code, i)->symbol;

		if (callee && !strcmp(callee, symbol)) {
			found = i;
			break;
		}
		if (!callee && found == end)
			found = i;
	}
	if (found == end)
		return 0;
	cursor->call = found + 1;
	return code_call(cursor->at.code, found)->address;
}

// Where the rest of the block has the line of @span, or 0.
static uint64_t find_span(const struct cursor_in_call *cursor, const struct site *span)
{
	for (uint32_t i = cursor->line; cursor->at.block && i < cursor->at.block->end_line; i++)
		if (code_line(cursor->at.code, i)->line == span->line)
			return code_line(cursor->at.code, i)->address;
	return 0;
}

static void take_enter(struct trail *trail, const struct event *event)
{
	const struct site *site = event_frame(event)->site;
	struct cursor_in_call *caller = innermost(trail);

	if (site->kind != SITE_FUNCTION) {
		advance(trail, find_span(caller, site), event->depth - 1, true);
		return;
	}
	advance(trail, take_call(caller, site->symbol), event->depth - 1, true);
	g_array_append_vals(trail->calls, &(struct cursor_in_call){ site->symbol }, 1);

	// The early block of a root may lie outside the selection.
	struct spot first = trail->spots[site->name->index];
	bool is_root = event->depth == 1 && !(event_frame(event)->flags & FRAME_NO_ENTER);

	if (first.block && first.block->is_early && (is_root || first.block == trail->early))
		begin_block(trail, first);
	trail->early = NULL;
}

// A call that did not return has reached the exit(), longjmp() or throw of its block, if there is
// one. Return: its address, or 0.
static uint64_t find_way_out(const struct cursor_in_call *cursor, const struct event *event)
{
	const struct ending *ending = &event->thread->trace->ending;
	bool has_exited = ending->kind == ENDING_EXITED ||
			  (ending->kind == ENDING_SIGNALED && ending->status == SIGABRT);

	if (!cursor->at.block || !(event_frame(event)->flags & FRAME_UNWOUND || has_exited))
		return 0;
	for (uint32_t i = cursor->call; i < cursor->at.block->end_call; i++)
		if (code_call(cursor->at.code, i)->is_final)
			return code_call(cursor->at.code, i)->address;
	return 0;
}

static void take_exit(struct trail *trail, const struct event *event)
{
	const struct frame *frame = event_frame(event);
	bool returned = !(frame->flags & FRAME_NO_EXIT);

	if (frame->site->kind != SITE_FUNCTION)
		return;

	uint64_t reached = returned ? UINT64_MAX : find_way_out(innermost(trail), event);

	advance(trail, reached, event->depth, true);
	if (!reached)
		advance(trail, UINT64_MAX, event->depth, false);
	g_array_set_size(trail->calls, trail->calls->len - 1);
	if (!returned)
		begin_block(trail, (struct spot){ 0 });
}

static void take_block(struct trail *trail, const struct event *event)
{
	const struct site *site = event->mark.site;
	struct spot spot = trail->spots[site->name->index];

	if (spot.block && spot.block->is_early) {
		trail->early = spot.block;
		return;
	}
	if (trail->hides && g_strcmp0(site->symbol, innermost(trail)->symbol))
		return;
	advance(trail, UINT64_MAX, event->depth, true);
	begin_block(trail, spot);
}

void trail_take(struct trail *trail, const struct event *event)
{
	if (unlikely(event->thread != trail->thread)) {
		trail->thread = event->thread;
		g_array_set_size(trail->calls, 0);
		g_array_set_size(trail->calls, 1);
	}
	if (event->kind == EVENT_ENTER) {
		take_enter(trail, event);
	} else if (event->kind == EVENT_EXIT) {
		take_exit(trail, event);
	} else if (event->mark.kind == MARK_BLOCK) {
		take_block(trail, event);
	} else if (event->mark.kind == MARK_GAP) {
		advance(trail, 0, event->depth, true);
		begin_block(trail, (struct spot){ 0 });
	}
}
