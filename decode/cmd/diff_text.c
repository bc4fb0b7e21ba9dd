#include "cmd/diff_text.h"

#include "base/shell.h"
#include "compare/gdb.h"
#include "model/source_text.h"
#include "query/caveats.h"
#include "query/span_id.h"
#include "render/labels.h"

#define STACK_SHOWN 16
#define INDENT_MAX 16

struct page {
	struct out *out;
	const struct comparison *comparison;
	struct codes *codes;
	struct source_texts *texts;
};

enum status comparison_status(const struct comparison *comparison)
{
	if (comparison->differences->len)
		return STATUS_DIFFERENT;
	return comparison->doubts->len ? STATUS_ERROR : STATUS_DONE;
}

static struct place place_of(const struct code_line *line)
{
	return (struct place){ line->file, line->line, line->column };
}

struct place site_place(struct codes *codes, const struct site *site)
{
	const struct code *code = site->kind == SITE_BLOCK ? codes_find(codes, site->module) : NULL;
	const struct code_line *start =
		code ? code_block_start(code, code_block_at(code, site->address)) : NULL;

	return start ? place_of(start) : (struct place){ site->file, site->line };
}

struct place branch_place(struct codes *codes, const struct difference *difference)
{
	bool has_block = false;

	for (int side = 0; side < 2; side++) {
		uint32_t key = sighting_at(difference->next[side], 0)->move.key;

		if (key != KEY_RETURN && (key < KEY_FIRST || key_is_call(key)))
			return (struct place){ 0 };
		has_block |= key != KEY_RETURN;
	}
	if (!has_block || !difference->depth)
		return (struct place){ 0 };

	// If the call has had no block of its own, it is in the one that came with its enter.
	const struct trace *trace = difference->threads.of[0]->trace;
	const struct sighting *call =
		sighting_at(difference->stack[0], difference->stack[0]->len - 1);
	const struct site *site =
		trace_site(trace, difference->block ? difference->block : call->move.site);
	const struct code *code = codes_find(codes, site->module);
	const struct code_block *block =
		(difference->block ? code_block_at : code_first_block)(code, site->address);

	if (!code_block_start(code, block))
		return (struct place){ 0 };
	return (struct place){ code_line(code, block->end_line - 1)->file,
			       code_line(code, block->end_line - 1)->line };
}

static void put_place(struct out *out, struct place place)
{
	out_escaped(out, source_path_shown(place.file), ESCAPE_TERMINAL);
	if (place.line)
		out_printf(out, ":%u", place.line);
	if (place.column)
		out_printf(out, ":%u", place.column);
}

static void put_source(struct page *page, const struct trace *trace, struct place place)
{
	struct text text = source_text(page->texts, trace, place.file, place.line);

	out_spaces(page->out, text.size ? 2 : 0);
	out_escaped_text(page->out, text, ESCAPE_TERMINAL);
}

static void put_call(struct page *page, const struct thread *thread, const struct move *move)
{
	const struct site *site = move_site(thread, move);
	struct out *out = page->out;

	out_escaped(out, site->name->text, ESCAPE_TERMINAL);
	out_style(out, STYLE_DIM);
	if (site->file) {
		out_spaces(out, 2);
		put_place(out, site_place(page->codes, site));
	}
	if (site->caller_file) {
		out_string(out, "  from ");
		put_place(out, (struct place){ site->caller_file, site->caller_line });
	}
	out_printf(out, "  [%s]", span_id_text(thread, move->id).text);
	out_style(out, STYLE_PLAIN);
}

static void put_block(struct page *page, const struct thread *thread, const struct site *site)
{
	struct place place = site_place(page->codes, site);

	out_style(page->out, STYLE_CYAN);
	if (place.file)
		put_place(page->out, place);
	else
		out_printf(page->out, "the block at 0x%" G_GINT64_MODIFIER "x", site->address);
	out_style(page->out, STYLE_PLAIN);
	put_source(page, thread->trace, place);
}

static void put_fate(struct out *out, const struct trace *trace)
{
	g_autofree char *fate = trace_fate(trace);

	out_string(out, fate);
}

static void put_move(struct page *page, const struct thread *thread, const struct move *move)
{
	struct out *out = page->out;

	if (!thread) {
		out_string(out, "(it has no such thread)");
	} else if (key_is_last(move->key) && thread->ended) {
		out_string(out, "(the thread ends)");
	} else if (key_is_last(move->key)) {
		out_string(out, "(nothing more: the process ");
		out_string(out, thread->trace->ending.kind == ENDING_SIGNALED ? "was " : "");
		put_fate(out, thread->trace);
		out_char(out, ')');
	} else if (move->key < KEY_FIRST) {
		out_string(out, move->key == KEY_RETURN ? "(returns from " : "(jumps out of ");
		out_escaped(out, move_site(thread, move)->name->text, ESCAPE_TERMINAL);
		out_char(out, ')');
	} else if (key_is_call(move->key)) {
		put_call(page, thread, move);
	} else {
		put_block(page, thread, move_site(thread, move));
	}
}

static void put_sightings(struct page *page, const struct thread *thread, const GArray *sightings,
			  unsigned first)
{
	uint32_t base = UINT32_MAX;

	for (unsigned i = first; i < sightings->len; i++)
		base = MIN(base, sighting_at(sightings, i)->depth);
	for (unsigned i = first; i < sightings->len; i++) {
		const struct sighting *sighting = sighting_at(sightings, i);

		out_spaces(page->out, 2 + 2 * min_u64(sighting->depth - base, INDENT_MAX));
		put_move(page, thread, &sighting->move);
		out_char(page->out, '\n');
	}
}

static void put_heading(struct out *out, const char *heading)
{
	out_char(out, '\n');
	out_styled(out, STYLE_BOLD, "%s", heading);
	out_char(out, '\n');
}

static void put_shared(struct page *page, const struct difference *difference)
{
	const struct thread *thread = difference->threads.of[0];
	const GArray *stack = difference->stack[0];
	struct place branch = branch_place(page->codes, difference);
	unsigned shown = MIN(stack->len, STACK_SHOWN);

	if (shown)
		put_heading(page->out, "Both are in");
	if (shown < difference->depth)
		out_printf(page->out, "  (%s)\n",
			   human_amount(difference->depth - shown, "outer frame").text);
	put_sightings(page, thread, stack, stack->len - shown);
	if (difference->before->len)
		put_heading(page->out, "Both have just run");
	put_sightings(page, thread, difference->before, 0);
	if (!branch.file)
		return;
	put_heading(page->out, "They branch differently at");
	out_spaces(page->out, 2);
	put_place(page->out, branch);
	put_source(page, thread->trace, branch);
	out_char(page->out, '\n');
}

static const char *side_path(const struct page *page, const struct difference *difference, int side)
{
	const struct thread *thread = difference->threads.of[side];
	const struct trace *first = page->comparison->pair[side]->run->traces->pdata[0];

	return thread ? thread->trace->path : first->path;
}

static void put_side(struct page *page, const struct difference *difference, int side)
{
	struct out *out = page->out;

	out_char(out, '\n');
	out_style(out, STYLE_BOLD);
	out_printf(out, "%s (", side_name(side));
	out_escaped(out, side_path(page, difference, side), ESCAPE_TERMINAL);
	out_string(out, ") goes on with");
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
	put_sightings(page, difference->threads.of[side], difference->next[side], 0);
}

static void put_shell_word(struct out *out, const char *word)
{
	g_autofree char *quoted = shell_word(word);

	out_char(out, ' ');
	out_escaped(out, quoted, ESCAPE_TERMINAL);
}

static void put_gdb(struct page *page, const struct difference *difference)
{
	for (int side = 0; side < 2; side++) {
		g_auto(GStrv) words = gdb_command(page->codes, difference, side);
		g_autofree char *heading = g_strdup_printf(
			"To stop %s %s", side_name(side),
			sighting_at(difference->next[side], 0)->move.key >= KEY_FIRST
				? "there"
				: "at the start of the call that both are in");

		if (!words)
			continue;
		put_heading(page->out, heading);
		out_char(page->out, ' ');
		for (char **word = words; *word; word++)
			put_shell_word(page->out, *word);
		out_char(page->out, '\n');
	}
}

static void put_difference(struct page *page, unsigned index)
{
	const struct difference *difference = page->comparison->differences->pdata[index];
	struct thread *const *threads = difference->threads.of;
	struct out *out = page->out;

	if (page->comparison->all)
		out_printf(out, "%s== Difference %u, in ", index ? "\n" : "", index + 1);
	else
		out_string(out, "The runs part in ");
	put_thread_title(out, threads[!threads[0]]);
	out_printf(out, "%s, after %s.\n", threads[0] ? "" : " of B",
		   human_amount(difference->agreed, "equal call").text);
	put_shared(page, difference);
	put_side(page, difference, 0);
	put_side(page, difference, 1);
	if (page->comparison->all)
		out_printf(out, "\n%s %s of A and %s of B.\n",
			   difference->rejoins ? "They rejoin after"
					       : "They do not rejoin in the last",
			   human_amount(difference->detours[0].calls, "call").text,
			   human_amount(difference->detours[1].calls, "call").text);
	if (!index)
		put_gdb(page, difference);
}

static void put_rest(struct out *out, const struct comparison *comparison)
{
	if (comparison->all && comparison->has_more)
		out_string(out, "\nThere are more differences; raise --limit to see them.\n");
	else if (comparison->all)
		out_printf(out, "\n%s in all, and %s.\n",
			   human_amount(comparison->differences->len, "difference").text,
			   human_amount(comparison->calls, "equal call").text);
	else if (comparison->different_threads > 1)
		out_printf(out, "\nThe runs differ in %s too; --all lists them.\n",
			   human_amount(comparison->different_threads - 1, "other thread").text);
	if (comparison->doubts->len)
		out_string(out, "\nNot everything could be compared:\n");
}

static void put_sameness(struct out *out, const struct comparison *comparison)
{
	const struct trace *a = comparison->pair[0]->run->traces->pdata[0];
	const struct trace *b = comparison->pair[1]->run->traces->pdata[0];
	g_autofree char *first = trace_fate(a), *second = trace_fate(b);

	out_printf(out, "The runs are the same: %s", human_amount(comparison->calls, "call").text);
	if (comparison->blocks)
		out_printf(out, " and %s", human_amount(comparison->blocks, "block").text);
	out_printf(out, " in %s.\n", human_amount(comparison->threads, "thread").text);
	if (strcmp(first, second) != 0)
		out_printf(out, "They ended differently. A: %s. B: %s.\n", first, second);
}

void show_text(struct out *out, const struct comparison *comparison, struct codes *codes)
{
	g_autoptr(source_texts_t) texts = source_texts_create();
	struct page page = { out, comparison, codes, texts };

	for (unsigned i = 0; i < comparison->differences->len; i++)
		put_difference(&page, i);
	if (comparison->differences->len)
		put_rest(out, comparison);
	else if (comparison->doubts->len)
		out_string(out, "Cannot tell whether the runs differ:\n");
	else
		put_sameness(out, comparison);
	put_doubts(out, comparison->doubts);
}
