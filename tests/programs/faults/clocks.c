// clocks HZ STEP...: runs the real library on a machine whose time stands still unless a step moves
// it. The counter, of HZ ticks a second, is emulated: rdtsc is made to fault. The steps are
//
//	+NAME	enter a span		-	exit the innermost one
//	wNS	let time pass		oNS	move to a processor whose counter is so far off
//	r	reset the counter	k	die
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support.h"

#define BILLION 1000000000
#define TICK_NS 90000000

static uint64_t hertz;
static _Atomic uint64_t now = 1000ull * BILLION, reset_at;
static __thread int64_t offset;

static void emulate_rdtsc(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	uint64_t ns = now - reset_at + (uint64_t)offset;
	uint64_t ticks = (uint64_t)((unsigned __int128)ns * hertz / BILLION);

	CHECK(number && info && !memcmp((void *)registers[REG_RIP], "\x0f\x31", 2));
	registers[REG_RAX] = (uint32_t)ticks;
	registers[REG_RDX] = (greg_t)(ticks >> 32);
	registers[REG_RIP] += 2;
}

// These four take the place of the C library's.

int clock_gettime(clockid_t clock, struct timespec *time)
{
	uint64_t ns = now;

	if (clock != CLOCK_MONOTONIC)
		return (int)syscall(SYS_clock_gettime, clock, time);
	*time = (struct timespec){ (time_t)(ns / BILLION), (long)(ns % BILLION) };
	return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left)
{
	CHECK(!length && !left); // a library that calibrates would sleep, or spin for ever
	return 0;
}

int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
	sigset_t allowed = *set;

	sigdelset(&allowed, SIGSEGV);
	return (int)syscall(SYS_rt_sigprocmask, how, &allowed, old, sizeof(uint64_t));
}

int prctl(int option, ...)
{
	errno = option ? ENOSYS : EINVAL;
	return -1;
}

// The flusher looks as often as it would by itself, but only a few times in a long wait.
static void pass_time(uint64_t ns)
{
	static uint64_t period = 2000000, until_tick = 2000000;

	while (ns >= until_tick) {
		uint64_t step = until_tick > ns / 2 ? until_tick : ns / 2;

		now += step;
		ns -= step;
		until_tick = period = 2 * period < TICK_NS ? 2 * period : TICK_NS;
		CHECK(!rec_flush());
	}
	now += ns;
	until_tick -= ns;
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = emulate_rdtsc, .sa_flags = SA_SIGINFO };
	rec_span_t spans[16];
	size_t depth = 0;

	hertz = strtoull(argv[1], NULL, 10);
	CHECK(!sigaction(SIGSEGV, &action, NULL));
	CHECK(!syscall(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV) && !rec_start(NULL));
	for (int i = 2; i < argc; i++) {
		const char *rest = argv[i] + 1;

		if (*argv[i] == '+')
			spans[depth++] = span_enter_named(rest);
		else if (*argv[i] == '-' && depth)
			span_exit(spans[--depth]);
		else if (*argv[i] == 'w')
			pass_time(strtoull(rest, NULL, 10));
		else if (*argv[i] == 'o')
			offset = strtoll(rest, NULL, 10);
		else if (*argv[i] == 'r')
			reset_at = now;
		else
			raise(SIGKILL);
	}
}
