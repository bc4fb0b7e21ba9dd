// A hundred ucontext fibers on four threads. They yield inside spans and go on in whichever thread
// is free. The scheduler makes each a task, which is all that it takes to keep their trees apart.
//
//	rectrace record -- fibers
//	rectrace tree --logical                        # running and suspended time apart
//	rectrace tree --calls --where number=7         # one fiber
//
// With --no-tasks it leaves that out, to show the warning that comes of it.
#include <librec.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define FIBERS 100
#define THREADS 4
#define STACK_SIZE (256 << 10)

struct fiber {
	ucontext_t context, *scheduler;
	rec_task_t task;
	unsigned number, result;
	bool finished;
	struct fiber *next;
	char stack[STACK_SIZE];
};

static struct fiber fibers[FIBERS];
static bool use_tasks = true;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fiber *first, *last;

static void enqueue(struct fiber *fiber)
{
	pthread_mutex_lock(&lock);
	fiber->next = NULL;
	*(first ? &last->next : &first) = fiber;
	last = fiber;
	pthread_mutex_unlock(&lock);
}

static struct fiber *dequeue(void)
{
	pthread_mutex_lock(&lock);

	struct fiber *fiber = first;

	if (fiber)
		first = fiber->next;
	pthread_mutex_unlock(&lock);
	return fiber;
}

static void yield(struct fiber *fiber)
{
	swapcontext(&fiber->context, fiber->scheduler);
}

static void fetch(struct fiber *fiber)
{
	SPAN_SCOPE("fetch");
	yield(fiber);
}

static void decode(struct fiber *fiber)
{
	SPAN_SCOPE("decode");
	for (int i = 0; i < 5000; i++)
		(void)rand_r(&fiber->result);
}

static void load_page(struct fiber *fiber)
{
	SPAN_SCOPE("page");
	fetch(fiber);
	decode(fiber);
	yield(fiber);
}

static void run_fiber(int number)
{
	struct fiber *fiber = &fibers[number];

	for (unsigned page = 0; page <= fiber->number % 5; page++)
		load_page(fiber);
	fiber->finished = true;
	yield(fiber);
}

static void *schedule(void *unused)
{
	ucontext_t scheduler;

	rec_thread_name("scheduler");
	for (struct fiber *fiber; (fiber = dequeue());) {
		fiber->scheduler = &scheduler;
		rec_task_resume(fiber->task);
		swapcontext(&scheduler, &fiber->context);
		if (fiber->finished) {
			rec_task_end(fiber->task);
			continue;
		}
		// Suspend it before another thread can take it.
		rec_task_suspend(fiber->task);
		enqueue(fiber);
	}
	return unused;
}

static void spawn(struct fiber *fiber)
{
	fiber->result = fiber->number = (unsigned)(fiber - fibers);
	if (use_tasks) {
		fiber->task = rec_task_begin("fiber");
		span_attr(fiber->task.span, "number", fiber->number);
		rec_task_suspend(fiber->task);
	}
	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){ .ss_sp = fiber->stack, .ss_size = STACK_SIZE };
	makecontext(&fiber->context, (void (*)(void))run_fiber, 1, (int)fiber->number);
	enqueue(fiber);
}

int main(int argc, char **argv)
{
	SPAN_SCOPE("crawl");
	pthread_t threads[THREADS];
	unsigned sum = 0;

	use_tasks = argc == 1;
	if (!use_tasks && (argc > 2 || strcmp(argv[1], "--no-tasks") != 0)) {
		(void)fputs("usage: fibers [--no-tasks]\n", stderr);
		return 2;
	}
	for (int i = 0; i < FIBERS; i++)
		spawn(&fibers[i]);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, schedule, NULL))
			abort();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < FIBERS; i++)
		sum ^= fibers[i].result;
	printf("%d fibers, checksum %08x\n", FIBERS, sum);
	return EXIT_SUCCESS;
}
