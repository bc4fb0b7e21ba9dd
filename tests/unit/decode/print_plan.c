// usage: print-plan FILE WISHES
// Prints the plan for FILE as JSON, for tests/e2e/test_planner.py. WISHES is a sum of enum
// plan_wish.
#include <stdio.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "common/format/schema.h"
#include "plan/planner.h"

static void print_bytes(struct text bytes)
{
	putchar('"');
	for (size_t i = 0; i < bytes.size; i++)
		printf("%02x", (uint8_t)bytes.data[i]);
	putchar('"');
}

static const char *comma(size_t index)
{
	return index ? "," : "";
}

static void print_plan(const struct plan *plan)
{
	struct cursor list = cursor_of(plan->skipped);
	struct skipped_function skipped;

	printf("{\"functions\":%u,\"imports\":%u,\"refusal\":\"%.*s\",\"patches\":[",
	       plan->head.functions, plan->head.imports, (int)plan->refusal.size,
	       plan->refusal.size ? plan->refusal.data : "");
	for (size_t i = 0; i < plan->patch_count; i++) {
		const struct plan_patch *patch = &plan->patches[i];

		printf("%s[%u,%u,%u,%u]", comma(i), patch->address, patch->size, patch->trampoline,
		       patch->is_call);
	}
	printf("],\"sites\":[");
	for (size_t i = 0; i < plan->site_count; i++)
		printf("%s[%u,%u,%u]", comma(i), plan->sites[i].offset, plan->sites[i].function,
		       plan->sites[i].kind);
	printf("],\"moves\":[");
	for (size_t i = 0; i < plan->move_count; i++)
		printf("%s[%u,%u]", comma(i), plan->moves[i].address, plan->moves[i].offset);
	printf("],\"skipped\":[");
	for (size_t i = 0; skipped_take(&list, &skipped); i++)
		printf("%s[%zu,\"%.*s\",\"%.*s\"]", comma(i), (size_t)skipped.address,
		       (int)skipped.name.size, skipped.name.size ? skipped.name.data : "",
		       (int)skipped.reason.size, skipped.reason.data);
	printf("],\"code\":");
	print_bytes(plan->code);
	printf("}\n");
}

int main(int argc, char **argv)
{
	AUTO_BUFFER struct buffer file = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct plan plan;

	if (argc != 3 || file_slurp(argv[1], &file))
		return 2;
	planner_run(&bytes, buffer_text(&file), (unsigned)strtoul(argv[2], NULL, 10));
	if (!plan_open(&plan, buffer_text(&bytes)))
		return 1;
	print_plan(&plan);
	return 0;
}
