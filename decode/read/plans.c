#include "read/plans.h"

#include "base/order.h"

static int compare_modules(const struct module *left, const struct module *right)
{
	if (!left || !right)
		return !left - !right;
	return strcmp(left->path, right->path) ?: strcmp(left->build_id, right->build_id);
}

static int compare_lists(struct text left, struct text right)
{
	return left.size == right.size && left.size ? memcmp(left.data, right.data, left.size)
						    : compare_u64(left.size, right.size);
}

static int compare_plans(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	const struct module_plan *left = a, *right = b;
	int order = compare_modules(left->module, right->module);

	order = order ?: compare_u64(left->functions, right->functions);
	order = order ?: compare_u64(left->imports, right->imports);
	order = order ?: g_strcmp0(left->refusal, right->refusal);
	return order ?: compare_lists(left->list, right->list);
}

static void plan_destroy(void *data)
{
	struct module_plan *plan = data;

	g_free((void *)plan->list.data);
	g_free(plan);
}

GTree *plans_create(void)
{
	return g_tree_new_full(compare_plans, NULL, NULL, plan_destroy);
}

static bool count_skipped(struct text list, uint64_t *count)
{
	struct cursor cur = cursor_of(list);

	for (struct skipped_function function; skipped_take(&cur, &function);)
		++*count;
	return !cur.failed;
}

static struct module_plan *plan_get(GTree *plans, const struct module_plan *wanted)
{
	struct module_plan *plan = g_tree_lookup(plans, wanted);

	if (!plan) {
		plan = g_memdup2(wanted, sizeof(*wanted));
		plan->list.data = g_memdup2(wanted->list.data, wanted->list.size);
		g_tree_insert(plans, plan, plan);
	}
	return plan;
}

bool plans_take(struct trace *trace, struct text bytes)
{
	struct run *run = trace->run;
	struct plan_entry entry;
	uint64_t skipped = 0;

	if (!schema_get(bytes, &plan_entry_schema, &entry) ||
	    !count_skipped(entry.skipped, &skipped) || entry.functions > UINT32_MAX ||
	    entry.imports > UINT32_MAX)
		return false;

	struct module *module =
		entry.module < trace->modules->len ? trace->modules->pdata[entry.module] : NULL;

	if (entry.choice.size) {
		run->choice = run_string(run, entry.choice);
		return true;
	}
	if (module && !entry.functions && !entry.imports && !skipped && !entry.refusal.size) {
		module->is_idle = !module->is_planned;
		return true;
	}

	struct module_plan *old = g_hash_table_lookup(trace->plans, GSIZE_TO_POINTER(entry.module));
	struct module_plan *plan = plan_get(
		run->plans, &(struct module_plan){
				    module, entry.functions, entry.imports, skipped, entry.skipped,
				    entry.refusal.size ? run_string(run, entry.refusal) : NULL });

	plan->processes++;
	g_hash_table_insert(trace->plans, GSIZE_TO_POINTER(entry.module), plan);
	if (old && !--old->processes)
		g_tree_remove(run->plans, old);
	if (module && (entry.functions || skipped)) {
		module->is_planned = true;
		module->is_idle = false;
	}
	return true;
}
