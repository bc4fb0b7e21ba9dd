// Linked into a program, this makes each read of CLOCK_MONOTONIC seem to take a millisecond, so
// that every slow path is noted as a wait.
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
	static _Atomic long long skew_ns;
	int result = (int)syscall(SYS_clock_gettime, clock, time);
	long long ns = time->tv_nsec;

	if (clock == CLOCK_MONOTONIC)
		ns += atomic_fetch_add(&skew_ns, 1000000);
	time->tv_sec += ns / 1000000000;
	time->tv_nsec = ns % 1000000000;
	return result;
}
