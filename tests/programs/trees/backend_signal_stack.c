// Prints what a back end hears of a jump from a signal stack that lies above the thread's own.
#include <librec.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../functions/traced.h"

static sigjmp_buf buf;
static int depth;
static char *area;

UNTRACED static void en(struct rec_site *s, void **u)
{
	(void)u;
	printf("%*senter %s\n", 2 * depth++, "", s->name);
}

UNTRACED static void ex(struct rec_site *s, void **u)
{
	(void)u;
	printf("%*sexit %s\n", 2 * --depth, "", s->name);
}

KEPT void handler(int s)
{
	(void)s;
	siglongjmp(buf, 1);
}

KEPT void after(void)
{
	WORK();
}

KEPT void catcher(void)
{
	if (!sigsetjmp(buf, 1))
		raise(SIGUSR1);
	after();
	WORK();
}

KEPT void *worker(void *p)
{
	sigaltstack(&(stack_t){ .ss_sp = area + (8 << 20), .ss_size = 1 << 18 }, NULL);
	catcher();
	WORK();
	return p;
}

UNTRACED int main(void)
{
	struct rec_backend b = { .size = sizeof b, .enter = en, .exit = ex };
	struct rec_options o = { .size = sizeof o, .backend = &b };
	rec_start(&o);
	area = mmap(0, 9 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, 0);
	pthread_attr_t a;
	pthread_attr_init(&a);
	pthread_attr_setstack(&a, area, 1 << 20);
	pthread_t t;
	pthread_create(&t, &a, worker, 0);
	pthread_join(t, 0);
}
