// The main() of a generated program. ENDING says how it ends, and BACKEND starts a back end.
// With CHANGES, a thread changes muting and timing all the while.
#include "runtime.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE (256 << 10)
#define FORKS_MAX 2

__thread struct flow *me;
unsigned long ran;
int pair[2];
static int forks, events;
static bool is_child;

UNTRACED static int open_log(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

// For Clang, a newer glibc fortifies dprintf() and snprintf() with functions that would be traced.
UNTRACED __attribute__((format(printf, 2, 3))) static void print_to(int fd, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vdprintf(fd, format, arguments);
	va_end(arguments);
}

UNTRACED static void print_event(const char *event, const struct rec_site *site)
{
	print_to(events, "%d %s %s %s\n", getpid(), me->name, event, site->name);
}

UNTRACED static void print_enter(struct rec_site *site, void **user)
{
	*user = site;
	print_event("enter", site);
}

UNTRACED static void print_exit(struct rec_site *site, void **user)
{
	print_event(*user == site ? "exit" : "exit-with-another's-data", site);
}

UNTRACED int handled_by(void (*handler)(int), int number, int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags | SA_NODEFER };

	sigaction(SIGRTMIN + number, &action, NULL);
	return SIGRTMIN + number;
}

UNTRACED static struct flow *flow_create(void (*entry)(void))
{
	struct flow *flow = calloc(1, sizeof(*flow) + STACK_SIZE);

	__builtin_snprintf(flow->name, sizeof(flow->name), "%.50s.%u", me->name, ++me->made);
	flow->entry = entry;
	return flow;
}

UNTRACED static void become(struct flow *flow, void *signal_stack)
{
	me = flow;
	rec_thread_name(me->name);
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = STACK_SIZE }, NULL);
}

UNTRACED static void *thread_main(void *flow)
{
	become(flow, (struct flow *)flow + 1);
	me->entry();
	return NULL;
}

UNTRACED struct flow *thread_start(void (*entry)(void))
{
	struct flow *thread = flow_create(entry);

	pthread_create(&thread->thread, NULL, thread_main, thread);
	return thread;
}

UNTRACED void thread_join(struct flow *thread)
{
	pthread_join(thread->thread, NULL);
	SEE(thread->seen);
}

UNTRACED static void fiber_main(void)
{
	me->task = rec_task_begin_named(me->name);
	me->entry();
	rec_task_end(me->task);
	me->ended = true;
}

UNTRACED struct flow *fiber_create(void (*entry)(void))
{
	struct flow *fiber = flow_create(entry);

	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){ .ss_sp = fiber + 1, .ss_size = STACK_SIZE };
	fiber->context.uc_link = &fiber->home;
	makecontext(&fiber->context, fiber_main, 0);
	return fiber;
}

// Return: whether it has more to do.
UNTRACED bool fiber_run(struct flow *fiber)
{
	struct flow *runner = me;

	if (!fiber->ended) {
		me = fiber;
		swapcontext(&fiber->home, &fiber->context);
		me = runner;
		SEE(fiber->seen);
	}
	return !fiber->ended;
}

UNTRACED void fiber_yield(void)
{
	rec_task_suspend(me->task);
	swapcontext(&me->context, &me->home);
	rec_task_resume(me->task);
}

// Return: true in the child. The parent waits for it, and only the first process forks.
UNTRACED bool forked(void)
{
	int status;

	if (is_child || forks == FORKS_MAX)
		return false;
	forks++;
	is_child = !fork();
	if (!is_child) {
		wait(&status);
		print_to(1, "child %d\n", status);
		return false;
	}
	print_to(open_log("pids"), "%d\n", getpid());
	if (events)
		print_to(events, "%d %s fork -\n", getpid(), me->name);
	return true;
}

// Logs more than a small ring or flight recorder holds, in a form that does not compress.
// With HURRY set it leaves the flusher no time, so that a small ring fills.
UNTRACED void churn(void)
{
	char noise[1000] = "";
	unsigned state = me->seen;

	for (int i = 0; i < 120; i++) {
		for (size_t at = 0; at < sizeof(noise) - 1; at++)
			noise[at] = (char)('!' + rand_r(&state) % 90);
		rec_log(REC_INFO, "noise {}", noise);
		if (i % 40 == 39 && !getenv("HURRY"))
			(void)rec_flush();
	}
}

UNTRACED void end_by(const char *how)
{
	print_to(1, "ran %lu saw %lu\n", ran, me->seen);
	if (!strcmp(how, "exit"))
		exit(3);
	if (!strcmp(how, "_exit"))
		_exit(4);
	if (!strcmp(how, "abort"))
		abort();
	if (!strcmp(how, "kill"))
		kill(getpid(), SIGKILL);
}

UNTRACED void end_as_told(void)
{
	const char *how = getenv("ENDING");

	if (how)
		end_by(how);
}

UNTRACED static void *keep_changing(void *is_adaptive)
{
	for (unsigned turn = 0;; turn++) {
		(void)rec_set("mute", turn % 4 == 3 ? "off" : "1ms");
		if (is_adaptive)
			(void)rec_set("timing", turn % 3 == 2 ? "all" : "adaptive");
		usleep(500);
	}
	return NULL;
}

UNTRACED int main(void)
{
	static struct flow flow = { "main" };
	struct rec_backend backend = { sizeof(backend), print_enter, print_exit };
	struct rec_options options = { .size = sizeof(options), .backend = &backend };
	// This signal stack lies above the frames that it interrupts. Those of threads are in the
	// heap.
	char signal_stack[STACK_SIZE];

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	print_to(open_log("pids"), "%d\n", getpid());
	if (getenv("BACKEND")) {
		events = open_log("events");
		if (rec_start(&options))
			return 1;
	}
	become(&flow, signal_stack);
	if (getenv("CHANGES"))
		pthread_create(&(pthread_t){ 0 }, NULL, keep_changing, getenv("REC_TIMING"));
	scenes();
	end_by("return");
	return 0;
}
