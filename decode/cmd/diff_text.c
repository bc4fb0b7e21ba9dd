// rectrace diff: the differences in the order of calls, for people.
#include "base/shell.h"
#include "cmd/diff_output.h"
#include "compare/gdb.h"
#include "compare/values.h"
#include "model/source_text.h"
#include "query/caveats.h"
#include "query/span_id.h"
#include "render/labels.h"
#include "render/results.h"

#define STACK_SHOWN 16
#define INDENT_MAX 16

struct printer {
	struct out *out;
	const struct comparison *comparison;
	struct codes *codes;
	GHashTable *texts;
};

static void put_location(struct out *out, struct location location)
{
	out_escaped(out, source_path_shown(location.file), ESCAPE_TERMINAL);
	if (location.line)
		out_printf(out, ":%u", location.line);
	if (location.column)
		out_printf(out, ":%u", location.column);
}

static void put_source(struct printer *printer, const struct trace *trace, struct location location)
{
	struct query *const *pair = printer->comparison->pair;
	struct text text = source_text(printer->texts, pair[trace->run != pair[0]->run], trace,
				       location.file, location.line);

	out_spaces(printer->out, text.size ? 2 : 0);
	out_escaped_text(printer->out, text, ESCAPE_TERMINAL);
}

static void put_call(struct printer *printer, const struct thread *thread,
		     const struct token *token)
{
	const struct site *site = token_site(thread, token);
	struct out *out = printer->out;

	out_escaped(out, site->name->shown, ESCAPE_TERMINAL);
	out_style(out, STYLE_DIM);
	if (site->file) {
		out_spaces(out, 2);
		put_location(out, site_location(printer->codes, site));
	}
	if (site->caller_file) {
		out_string(out, "  from ");
		put_location(out, (struct location){ site->caller_file, site->caller_line });
	}
	out_printf(out, "  [%s]", span_id_text(thread, token->id).text);
	out_style(out, STYLE_PLAIN);
}

static void put_block(struct printer *printer, const struct thread *thread, const struct site *site)
{
	struct location location = site_location(printer->codes, site);

	out_style(printer->out, STYLE_CYAN);
	if (location.file)
		put_location(printer->out, location);
	else
		out_printf(printer->out, "the block at 0x%" G_GINT64_MODIFIER "x", site->address);
	out_style(printer->out, STYLE_PLAIN);
	put_source(printer, thread->trace, location);
}

static void put_token(struct printer *printer, const struct thread *thread,
		      const struct token *token)
{
	struct out *out = printer->out;

	if (!thread) {
		out_string(out, "(it has no such thread)");
	} else if (key_is_last(token->key) && thread->ended) {
		out_string(out, "(the thread ends)");
	} else if (key_is_last(token->key)) {
		out_printf(out, "(nothing more: the process %s%s)",
			   thread->trace->ending.kind == ENDING_SIGNALED ? "was " : "",
			   trace_ending_text(thread->trace).text);
	} else if (token->key < KEY_FIRST) {
		out_safe(out, "(%s %s)", token->key == KEY_RETURN ? "returns from" : "jumps out of",
			 token_site(thread, token)->name->shown);
	} else if (key_is_call(token->key)) {
		put_call(printer, thread, token);
	} else if (key_is_value(token->key)) {
		out_safe(out, "%s=", token_site(thread, token)->name->shown);
		out_escaped_text(out, string_text(value_text(printer->comparison, token)),
				 ESCAPE_WORD);
	} else {
		put_block(printer, thread, token_site(thread, token));
	}
}

static void put_tokens(struct printer *printer, const struct thread *thread, const GArray *tokens,
		       unsigned first)
{
	uint32_t base = UINT32_MAX;

	for (unsigned i = first; i < tokens->len; i++)
		base = MIN(base, nested_token_at(tokens, i)->depth);
	for (unsigned i = first; i < tokens->len; i++) {
		const struct nested_token *nested = nested_token_at(tokens, i);

		out_spaces(printer->out, 2 + 2 * min_u64(nested->depth - base, INDENT_MAX));
		put_token(printer, thread, &nested->token);
		out_char(printer->out, '\n');
	}
}

static void put_heading(struct out *out, const char *heading)
{
	out_char(out, '\n');
	out_safe_styled(out, STYLE_BOLD, "%s\n", heading);
}

static void put_shared(struct printer *printer, const struct difference *difference)
{
	const struct thread *thread = difference->threads.of[0];
	const GArray *stack = difference->stack[0];
	struct location branch = branch_location(printer->codes, difference);
	unsigned shown = MIN(stack->len, STACK_SHOWN);

	if (shown)
		put_heading(printer->out, "Both are in");
	if (shown < difference->depth)
		out_printf(printer->out, "  (%s)\n",
			   human_amount(difference->depth - shown, "outer frame").text);
	put_tokens(printer, thread, stack, stack->len - shown);
	if (difference->before->len)
		put_heading(printer->out, "Both have just run");
	put_tokens(printer, thread, difference->before, 0);
	if (!branch.file)
		return;
	put_heading(printer->out, "They branch differently at");
	out_spaces(printer->out, 2);
	put_location(printer->out, branch);
	put_source(printer, thread->trace, branch);
	out_char(printer->out, '\n');
}

static const char *side_path(const struct printer *printer, const struct difference *difference,
			     int side)
{
	const struct thread *thread = difference->threads.of[side];
	const struct trace *first = printer->comparison->pair[side]->run->traces->pdata[0];

	return thread ? thread->trace->path : first->path;
}

static void put_side(struct printer *printer, const struct difference *difference, int side)
{
	out_char(printer->out, '\n');
	out_safe_styled(printer->out, STYLE_BOLD, "%s (%s) goes on with\n", side_name(side),
			side_path(printer, difference, side));
	put_tokens(printer, difference->threads.of[side], difference->next[side], 0);
}

static void put_gdb(struct printer *printer, const struct difference *difference)
{
	for (int side = 0; side < 2; side++) {
		g_auto(GStrv) words =
			gdb_command(printer->comparison, printer->codes, difference, side);
		uint32_t key = nested_token_at(difference->next[side], 0)->token.key;
		g_autofree char *heading =
			g_strdup_printf("To stop %s %s", side_name(side),
					key >= KEY_FIRST && !key_is_value(key)
						? "there"
						: "at the start of the call that both are in");

		if (!words)
			continue;
		put_heading(printer->out, heading);
		out_char(printer->out, ' ');
		for (char **word = words; *word; word++) {
			g_autofree char *quoted = shell_word(*word);

			out_safe(printer->out, " %s", quoted);
		}
		out_char(printer->out, '\n');
	}
}

static void put_difference(struct printer *printer, unsigned index)
{
	const struct difference *difference = printer->comparison->differences->pdata[index];
	const struct thread *const *threads = difference->threads.of;
	struct out *out = printer->out;

	if (printer->comparison->all)
		out_printf(out, "%s== Difference %u, in ", index ? "\n" : "", index + 1);
	else
		out_string(out, "The runs part in ");
	put_thread_title(out, threads[!threads[0]]);
	out_printf(out, "%s, after %s.\n", threads[0] ? "" : " of B",
		   human_amount(difference->agreed, "equal call").text);
	put_shared(printer, difference);
	put_side(printer, difference, 0);
	put_side(printer, difference, 1);
	if (printer->comparison->all)
		out_printf(out, "\n%s %s of A and %s of B.\n",
			   difference->rejoins ? "They rejoin after"
					       : "They do not rejoin in the last",
			   human_amount(difference->skipped[0].calls, "call").text,
			   human_amount(difference->skipped[1].calls, "call").text);
	if (!index)
		put_gdb(printer, difference);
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
	if (comparison->caveats->len)
		out_string(out, "\nNot everything could be compared:\n");
}

static void put_sameness(struct out *out, const struct comparison *comparison)
{
	const struct trace *a = comparison->pair[0]->run->traces->pdata[0];
	const struct trace *b = comparison->pair[1]->run->traces->pdata[0];
	struct human first = trace_ending_text(a), second = trace_ending_text(b);

	out_printf(out, "The runs are the same: %s", human_amount(comparison->calls, "call").text);
	if (comparison->blocks)
		out_printf(out, " and %s", human_amount(comparison->blocks, "block").text);
	if (comparison->values)
		out_printf(out, " with %s", human_amount(comparison->values, "value").text);
	out_printf(out, " in %s.\n", human_amount(comparison->threads, "thread").text);
	if (strcmp(first.text, second.text) != 0)
		out_printf(out, "They ended differently. A: %s. B: %s.\n", first.text, second.text);
}

void diff_print(struct out *out, const struct comparison *comparison, struct codes *codes)
{
	GHashTable *texts = source_texts_create(comparison->pair[0]);
	struct printer printer = { out, comparison, codes, texts };

	for (unsigned i = 0; i < comparison->differences->len; i++)
		put_difference(&printer, i);
	if (comparison->differences->len)
		put_rest(out, comparison);
	else if (comparison->caveats->len)
		out_string(out, "Cannot tell whether the runs differ:\n");
	else
		put_sameness(out, comparison);
	put_caveats(out, comparison->caveats);
}
