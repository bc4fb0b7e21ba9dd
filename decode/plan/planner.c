#include "plan/planner.h"

void planner_run(struct buffer *out, struct text file, unsigned wishes)
{
	struct text parts[PLAN_PARTS] = { [PLAN_REFUSAL] = text_of("it has no unwind tables") };

	(void)file;
	(void)wishes;
	plan_put(out, (struct plan_head){ 0 }, parts);
}
