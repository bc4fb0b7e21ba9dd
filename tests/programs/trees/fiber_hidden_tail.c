// Two fibers are each suspended in `hidden`, which `outer` has jumped to.
#include <librec.h>
#include <stdio.h>
#include <ucontext.h>

#include "../functions/traced.h"

static ucontext_t home, ctx[2];
static rec_task_t task[2];
static int cur;
static char stacks[2][65536];

UNTRACED __attribute__((noinline)) static void yield(void)
{
	int me = cur;
	rec_task_suspend(task[me]);
	swapcontext(&ctx[me], &home);
	rec_task_resume(task[me]);
}

KEPT void hidden(void)
{
	yield();
	WORK();
}
KEPT void outer(void)
{
	hidden();
} /* a tail call at -O2 */

KEPT void after(void)
{
	WORK();
}

KEPT void body(void)
{
	outer();
	after();
	WORK();
}

UNTRACED static void start(void)
{
	int me = cur;
	task[me] = rec_task_begin("fiber");
	body();
	rec_task_end(task[me]);
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&ctx[i]);
		ctx[i].uc_stack.ss_sp = stacks[i];
		ctx[i].uc_stack.ss_size = 65536;
		ctx[i].uc_link = &home;
		makecontext(&ctx[i], start, 0);
	}
	for (int r = 0; r < 2; r++)
		for (cur = 0; cur < 2; cur++)
			swapcontext(&home, &ctx[cur]);
	return 0;
}
