#include "thread/guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "common/base/bytes.h"
#include "thread/self.h"

#define SLOW_PATH_STACK 2048
#define SIGNAL(number) (1ull << ((number)-1))

/*
 * In a program built with ThreadSanitizer, that sees the library's calls of memcpy() and the like,
 * but not the atomics that order them. So it is told to look away, unless it can see those too.
 */
#if defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED __has_feature(thread_sanitizer)
#else
#define SANITIZED 0
#endif

extern void AnnotateIgnoreReadsBegin(const char *file, int line) __attribute__((weak));
extern void AnnotateIgnoreReadsEnd(const char *file, int line) __attribute__((weak));

static void set_inside(bool inside)
{
	void (*annotate)(const char *, int) =
		inside ? AnnotateIgnoreReadsBegin : AnnotateIgnoreReadsEnd;

	self.inside = inside;
	if (!SANITIZED && annotate)
		annotate(__FILE__, __LINE__);
}

// A program may recover from a stack overflow by jumping out of its handler. If a slow path is
// going to cause one, it does so here, while it holds nothing.
__attribute__((noinline, no_sanitize_address)) static void touch_stack(void)
{
	char room[SLOW_PATH_STACK];

	__asm__ __volatile__("" : : "r"(room) : "memory");
	*(volatile char *)room = 0;
}

static void mask_signals(int how, const uint64_t *set, uint64_t *old)
{
	raw_syscall(SYS_rt_sigprocmask, how, (long)set, (long)old, sizeof(*set));
	// ThreadSanitizer holds signals back until a call that it sees, which must not be in a
	// guard.
	if (__tsan_init)
		pthread_sigmask(SIG_BLOCK, NULL, NULL);
}

static inline bool enter(struct guard *guard, bool active, uint64_t admitted)
{
	// A fault with its signal blocked would kill the process without running its handler. The
	// last two are glibc's own, for cancellation and setuid().
	static const uint64_t blocked =
		~(SIGNAL(SIGSEGV) | SIGNAL(SIGBUS) | SIGNAL(SIGILL) | SIGNAL(SIGFPE) |
		  SIGNAL(SIGTRAP) | SIGNAL(SIGSYS) | SIGNAL(32) | SIGNAL(33));

	if (self.inside ||
	    (self.vforking && raw_syscall(SYS_getpid, 0, 0, 0, 0) != self.vfork_parent))
		return false;
	touch_stack();
	guard->saved_errno = errno;
	guard->blocks_signals = active;
	if (active)
		mask_signals(SIG_BLOCK, &(uint64_t){ blocked & ~admitted }, &guard->signals);
	set_inside(true);
	self_aim_probes();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
	return true;
}

bool guard_enter_if_active(struct guard *guard, bool active)
{
	return enter(guard, active, 0);
}

bool guard_enter_for_long(struct guard *guard, bool active)
{
	uintptr_t action[4] = { (uintptr_t)SIG_ERR }; // the kernel's, which begins with the handler

	if (active)
		raw_syscall(SYS_rt_sigaction, SIGCHLD, 0, (long)action, sizeof(guard->signals));
	return enter(guard, active, action[0] == (uintptr_t)SIG_DFL ? SIGNAL(SIGCHLD) : 0);
}

void guard_exit(const struct guard *guard)
{
	pthread_setcancelstate(guard->cancel_state, NULL);
	set_inside(false);
	self_aim_probes();
	if (guard->blocks_signals)
		mask_signals(SIG_SETMASK, &guard->signals, NULL);
	errno = guard->saved_errno;
}

void guard_forever(void)
{
	sigset_t all;

	set_inside(true);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
}

void guard_before_return(void)
{
	set_inside(false);
	self.inside = true; // the C library may still call the program's free()
}
