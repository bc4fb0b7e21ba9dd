#include "cmd/info_plans.h"

#include "base/order.h"
#include "query/skipped.h"
#include "render/table.h"

#define REASONS_SHOWN 10

// The skipped functions of one plan.
struct stretch {
	const GArray *list;
	size_t start, count;
};

struct reason {
	const char *text;
	uint64_t count;
};

// Steps @stretch, which starts with only its list set, on to @plan.
static void stretch_next(struct stretch *stretch, const struct module_plan *plan)
{
	stretch->start += stretch->count;
	stretch->count = plan->skipped;
}

static const struct skipped *stretch_at(struct stretch stretch, size_t index)
{
	return &g_array_index(stretch.list, struct skipped, stretch.start + index);
}

static int by_count(const void *a, const void *b)
{
	const struct reason *left = a, *right = b;

	return compare_u64(right->count, left->count) ?: strcmp(left->text, right->text);
}

// Return: struct reason, the commonest first.
static GArray *count_reasons(struct stretch stretch)
{
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *reasons = g_array_new(false, false, sizeof(struct reason));

	for (size_t i = 0; i < stretch.count; i++) {
		const char *text = stretch_at(stretch, i)->reason;
		unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, text));

		if (!place) {
			g_array_append_vals(reasons, &(struct reason){ text }, 1);
			g_hash_table_insert(places, (void *)text,
					    GUINT_TO_POINTER(place = reasons->len));
		}
		g_array_index(reasons, struct reason, place - 1).count++;
	}
	g_array_sort(reasons, by_count);
	return reasons;
}

static void put_reasons(struct out *out, struct stretch stretch)
{
	g_autoptr(GArray) reasons = count_reasons(stretch);

	for (unsigned i = 0; i < MIN(reasons->len, REASONS_SHOWN); i++) {
		const struct reason *reason = &g_array_index(reasons, struct reason, i);

		put_fact(out, i ? "" : "skipped", "%s: %s", human_count(reason->count).text,
			 reason->text);
	}
	if (reasons->len > REASONS_SHOWN)
		put_fact(out, "", "and %s",
			 human_amount(reasons->len - REASONS_SHOWN, "other reason").text);
}

static void put_plan(struct out *out, const struct module_plan *plan, const struct run *run)
{
	const struct module *module = plan->module;
	uint64_t all = plan->functions + plan->skipped;

	out_safe_styled(out, STYLE_BOLD, "%s\n", module ? module->path : "(no module)");
	if (module && module->build_id[0])
		put_fact(out, "build id", "%s", module->build_id);
	if (run->traces->len > 1)
		put_fact(out, "traces", "%s", human_count(plan->processes).text);
	if (all)
		put_fact(out, "functions", "%s of %s traced (%s)",
			 human_count(plan->functions).text, human_count(all).text,
			 human_share(plan->functions, all).text);
	if (plan->imports)
		put_fact(out, "imports", "%s traced", human_count(plan->imports).text);
	if (plan->refusal)
		put_fact(out, "refused", "%s", plan->refusal);
	else if (!all && !plan->imports)
		put_fact(out, "functions", "none traced");
}

void put_plans(struct out *out, struct query *query, bool with_skipped)
{
	const struct run *run = query->run;
	struct stretch stretch = { query_skipped(query) };

	if (g_tree_nnodes(run->plans))
		out_string(out, "\nInstrumented without a rebuild:\n");
	EACH_VALUE (const struct module_plan, plan, run->plans) {
		stretch_next(&stretch, plan);
		put_plan(out, plan, run);
		put_reasons(out, stretch);
		for (size_t i = 0; with_skipped && i < stretch.count; i++)
			out_safe(out, "    %s  (%s)\n", stretch_at(stretch, i)->name.shown,
				 stretch_at(stretch, i)->reason);
	}
	if (stretch.list->len && !with_skipped)
		out_styled(out, STYLE_DIM, "--skipped lists each skipped function.\n");
	else if (!stretch.list->len && with_skipped)
		out_string(out, "\nNo function was skipped.\n");
}

static void json_skipped(struct json *json, struct stretch stretch)
{
	g_autoptr(GArray) reasons = count_reasons(stretch);

	json_open(json, "reasons", '[');
	EACH_ELEMENT (const struct reason, reason, reasons) {
		json_open(json, NULL, '{');
		json_string(json, "reason", reason->text);
		json_uint(json, "count", reason->count);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "skipped", '[');
	for (size_t i = 0; i < stretch.count; i++) {
		json_open(json, NULL, '{');
		json_string(json, "name", stretch_at(stretch, i)->name.text);
		json_uint(json, "address", stretch_at(stretch, i)->address);
		json_string(json, "reason", stretch_at(stretch, i)->reason);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void json_plans(struct json *json, struct query *query)
{
	struct stretch stretch = { query_skipped(query) };

	json_open(json, "instrumented", '[');
	EACH_VALUE (const struct module_plan, plan, query->run->plans) {
		const struct module *module = plan->module;

		stretch_next(&stretch, plan);
		json_open(json, NULL, '{');
		json_string(json, "module", module ? module->path : NULL);
		json_string(json, "build_id",
			    module && *module->build_id ? module->build_id : NULL);
		json_uint(json, "traces", plan->processes);
		json_uint(json, "functions", plan->functions + plan->skipped);
		json_uint(json, "traced", plan->functions);
		json_uint(json, "imports", plan->imports);
		json_string(json, "refusal", plan->refusal);
		json_skipped(json, stretch);
		json_close(json, '}');
	}
	json_close(json, ']');
}
