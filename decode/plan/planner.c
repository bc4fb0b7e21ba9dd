#include "plan/planner.h"

#include "base/each.h"
#include "common/format/schema.h"
#include "plan/diversions.h"
#include "plan/functions.h"
#include "plan/imports.h"
#include "plan/loads.h"
#include "plan/trampolines.h"
#include "plan/ways_in.h"
#include "plan/windows.h"

#define TOO_LARGE "it is too large"

static const char *const reasons[DOUBTS] = {
	[DOUBT_ENTRY_ROOM] = "its entry has no room for a jump",
	[DOUBT_EXIT_ROOM] = "an exit has no room for a jump",
	[DOUBT_LOOP] = "it jumps back to its first instruction",
	[DOUBT_DIVERTED] = "librec itself intercepts it",
	[DOUBT_FLAGS] = "it passes values in the processor's flags",
	[DOUBT_FALLS] = "it runs on past its end",
	[DOUBT_SHARED] = "it shares code with another function",
	[DOUBT_JUMP] = "an indirect jump could lead anywhere",
	[DOUBT_STACK] = "it handles the stack in an unusual way",
	[DOUBT_NO_TABLE] = "it has no unwind table",
	[DOUBT_DATA] = "its code may hold data",
};

static void put_skipped(struct buffer *list, const struct survey *survey, uint64_t address,
			const struct symbol *symbol, enum doubt doubt)
{
	struct skipped_function function = { address, .reason = text_of(reasons[doubt]) };

	if (symbol && binary_name_at(survey->symtab.strings, symbol->name).size)
		function.name = symtab_name(&survey->symtab, symbol);
	skipped_put(list, &function);
}

// Where there are no unwind tables, only symbols tell of functions. Those of the C runtime's
// start-up code have no size.
static void list_unsurveyed(struct buffer *list, const struct survey *survey)
{
	const struct symbol *symbols = survey->symtab.symbols;

	for (size_t i = 0; i < survey->symtab.count; i++) {
		const struct part *part = survey_part_at(survey, symbols[i].address);

		if (part && !part->entry && symbols[i].size > 1 &&
		    symbols[i].address != survey->binary.entry &&
		    (!i || symbols[i].address != symbols[i - 1].address))
			put_skipped(list, survey, symbols[i].address, &symbols[i], DOUBT_NO_TABLE);
	}
}

// Return: the number of those that are traced.
static uint32_t list_functions(struct buffer *skipped, const struct survey *survey)
{
	uint32_t traced = 0;

	EACH_ELEMENT (struct part, part, survey->parts) {
		enum doubt doubt = part_leader(part)->doubt;

		if (part->is_head && doubt)
			put_skipped(skipped, survey, part->start, part->symbol, doubt);
		traced += part->is_head && !doubt;
	}
	list_unsurveyed(skipped, survey);
	return traced;
}

// Return: NULL, or why the file cannot be traced.
static const char *make_parts(struct survey *survey, unsigned wishes, struct plan_head *head,
			      struct buffer parts[PLAN_PARTS])
{
	bool has_hooks = imports_show_hooks(&survey->binary);
	bool traces_functions = wishes & WISH_FUNCTIONS && !has_hooks;
	bool traces = wishes & (WISH_FUNCTIONS | WISH_LIBCALLS);

	if (wishes & WISH_DIVERSIONS)
		diversions_find(survey, wishes & WISH_LOCKS);
	if (!survey_decode(survey,
			   !traces_functions && !(wishes & WISH_LIBCALLS) && !survey->has_chosen))
		return TOO_LARGE;
	ways_in_mark(survey, traces && !has_hooks);
	if (survey->patience <= 0)
		return "its tables overlap too much";
	diversions_mark(survey);

	g_autoptr(GHashTable) slots = wishes & WISH_LIBCALLS ? imports_mark(survey) : NULL;

	functions_find(survey, traces_functions);
	if (slots)
		loads_mark(survey, slots);
	if (!(wishes & WISH_HOPS))
		windows_avoid_straddling(survey);
	windows_choose(survey, wishes & WISH_HOPS, has_hooks);
	head->imports = trampolines_write(survey, parts);
	if (traces_functions)
		head->functions = list_functions(&parts[PLAN_SKIPPED], survey);
	if (wishes & WISH_DIVERSIONS)
		diversions_check(survey, &parts[PLAN_REFUSAL]);

	size_t size = sizeof(*head);

	for (size_t i = 0; i < PLAN_PARTS; i++)
		size += parts[i].failed ? PLAN_SIZE_MAX : parts[i].size;
	return size > PLAN_SIZE_MAX ? TOO_LARGE : NULL;
}

void planner_run(struct buffer *out, struct text file, unsigned wishes)
{
	planner_run_over_hooks(out, file, wishes, NULL, 0);
}

void planner_run_over_hooks(struct buffer *out, struct text file, unsigned wishes,
			    const uint32_t *entries, size_t count)
{
	struct buffer parts[PLAN_PARTS] = { 0 };
	struct text texts[PLAN_PARTS] = { 0 };
	struct plan_head head = { 0 };
	struct survey survey;
	const char *refusal = survey_init(&survey, file);

	for (size_t i = 0; i < count && !refusal; i++) {
		struct part *part = survey_part_at(&survey, entries[i]);

		if (part && part->start == entries[i])
			part->is_chosen = survey.has_chosen = true;
	}
	if (!refusal)
		refusal = make_parts(&survey, wishes, &head, parts);
	survey_deinit(&survey);
	texts[PLAN_REFUSAL] = text_of(refusal);
	for (size_t i = 0; i < PLAN_PARTS && !refusal; i++)
		texts[i] = buffer_text(&parts[i]);
	plan_put(out, refusal ? (struct plan_head){ 0 } : head, texts);
	for (size_t i = 0; i < PLAN_PARTS; i++)
		buffer_deinit(&parts[i]);
}
