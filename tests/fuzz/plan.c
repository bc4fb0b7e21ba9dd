// The input is an ELF file, for which the planner must make a whole plan that keeps its rules.
#include "plan/planner.h"
#include "support.h"

static void check_plan(struct text file, unsigned wishes)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct plan plan;

	planner_run(&bytes, file, wishes);
	REQUIRE(plan_open(&plan, buffer_text(&bytes)));
	for (size_t i = 0; i < plan.patch_count; i++) {
		const struct plan_patch *patch = &plan.patches[i];

		if (wishes & WISH_HOPS)
			continue;
		REQUIRE(patch->address % 64 != 63 && patch->address % 4096 + patch->size <= 4096);
		REQUIRE(patch->size != PLAN_HOP_SIZE);
	}
	for (size_t i = 1; i < plan.site_count; i++)
		REQUIRE(plan.sites[i - 1].offset + PLAN_JUMP_SIZE <= plan.sites[i].offset);
	for (size_t i = 1; i < plan.move_count; i++)
		REQUIRE(plan.moves[i - 1].address < plan.moves[i].address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text file = { (const char *)data, size };

	check_plan(file, WISH_FUNCTIONS | WISH_LIBCALLS | WISH_DIVERSIONS | WISH_HOPS);
	check_plan(file, size % 2 ? WISH_DIVERSIONS : WISH_FUNCTIONS);
	return 0;
}
