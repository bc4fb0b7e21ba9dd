// Programs with signal handling of their own.
#include <setjmp.h>

#include "support.h"

#define TIMER_US 50

enum {
	HANDLED,
	WORKED
};

static _Atomic uint64_t *counters;
static __thread uint64_t handled_here;
static sigjmp_buf escape;

static void leave_handler(int number)
{
	SPANS("handler", 1);
	siglongjmp(escape, number);
}

// Prints every disposition and the mask, then survives a fault.
static void own_faults(char **arguments)
{
	struct sigaction action;
	sigset_t blocked;
	stack_t stack;

	(void)arguments;
	SPANS("work", 100000);
	CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &blocked) && !sigaltstack(NULL, &stack));
	printf("%d\n", stack.ss_flags);
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action))
			printf("%d %d %d\n", number, action.sa_handler == SIG_DFL,
			       sigismember(&blocked, number));
	handle(SIGSEGV, leave_handler);
	if (!sigsetjmp(escape, 1))
		*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
	SPANS("survived", 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void overflow(char *name)
{
	for (char *digit = name; ++*digit > 'z'; digit++)
		*digit = 'a';
	span_exit(span_enter_named(name));
	if (*name)
		overflow(name);
	atomic_signal_fence(memory_order_seq_cst);
}

static void *survive_overflows(void *unused)
{
	static char name[] = "aaaaaaaa";

	use_signal_stack(65536);
	for (volatile int i = 0; i < 3; i++)
		if (!sigsetjmp(escape, 1))
			overflow(name);
	SPANS("survived", 1);
	return unused;
}

// As interpreters do. Each name is new, so that the stack runs out inside the library.
static void own_overflows(char **arguments)
{
	pthread_attr_t attributes;

	(void)arguments;
	handle(SIGSEGV, leave_handler);
	pthread_attr_init(&attributes);
	CHECK(!pthread_attr_setstacksize(&attributes, 131072));
	CHECK(!pthread_setattr_default_np(&attributes));
	run_threads(1, survive_overflows);
	SPANS("main", 1);
}

// The signals are blocked only after the library has started. Any thread of its that left one
// open would take it, and the process would die.
static void wait_for_signals(char **arguments)
{
	sigset_t all;
	int taken;

	(void)arguments;
	SPANS("work", 1);
	sigfillset(&all);
	CHECK(!pthread_sigmask(SIG_BLOCK, &all, NULL));
	for (int number = 1; number < NSIG; number++) {
		if (number == SIGKILL || number == SIGSTOP || !sigismember(&all, number))
			continue;
		CHECK(!kill(getpid(), number));
		SPANS("work", 2000);
		rec_flush();
		CHECK(!sigwait(&all, &taken));
		printf("%d\n", taken);
	}
}

static void on_timer(int number)
{
	SPAN_SCOPE("handler");

	(void)number;
	SPANS("nested", 1);
	counters[HANDLED]++;
	handled_here++;
}

static void work_through_signals(uint64_t signals)
{
	uint64_t worked = 0;

	for (; handled_here < signals; worked++) {
		SPAN_SCOPE("work");
		SPANS("step", 1);
	}
	counters[WORKED] += worked;
}

static void *work_on_signal_stack(void *unused)
{
	stack_t before;

	CHECK(!sigaltstack(NULL, &before));
	use_signal_stack((size_t)sysconf(_SC_SIGSTKSZ) / 4096 * 4096 + 4096);
	mask(SIG_UNBLOCK, SIGALRM);
	work_through_signals(300);
	mask(SIG_BLOCK, SIGALRM);
	CHECK(!sigaltstack(&before, NULL));
	return unused;
}

static void *begin_in_handler(void *unused)
{
	sigset_t none;

	sigemptyset(&none);
	while (!handled_here)
		sigsuspend(&none);
	mask(SIG_UNBLOCK, SIGALRM);
	work_through_signals(3);
	return unused;
}

static void under_timer(int rounds, void *(*run)(void *))
{
	counters = map_counters();
	handle(SIGALRM, on_timer);
	mask(SIG_BLOCK, SIGALRM);
	set_timer(TIMER_US);
	while (rounds--)
		run_threads(2, run);
	set_timer(0);
}

static void timer_on_signal_stack(char **arguments)
{
	(void)arguments;
	under_timer(1, work_on_signal_stack);
}

static void timer_first(char **arguments)
{
	(void)arguments;
	under_timer(30, begin_in_handler);
}

SCENARIOS(SCENARIO(own_faults), SCENARIO(own_overflows), SCENARIO(wait_for_signals),
	  SCENARIO(timer_on_signal_stack), SCENARIO(timer_first))
