#include "thread/xsave.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <signal.h>
#include <sys/mman.h>

#include "thread/self.h"

#define XCR0_AVX 4
#define XCR0_AVX512 0xe0

// In xsave.S. @top is that of another stack to run on, or NULL.
void arch_call_on(void (*work)(void *), void *argument, void *top);

// Bytes that it needs for xsave, or 0 if there is only fxsave.
uint64_t arch_xsave_size;

void arch_init(void)
{
	static bool done;
	unsigned a, b, c, d;

	if (!done && __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE) {
		__asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
		arch_xsave_size = a & XCR0_AVX512 ? 2688 : a & XCR0_AVX ? 832 : 0;
	}
	done = true;
}

#define ROOM_NEEDED (12u << 10)
#define SPARE_SIZE (128u << 10)
// A signal stack is taken to lie no nearer than this to a place that was not on one.
#define NEAR (128u << 10)

static bool is_cramped(uintptr_t sp)
{
	stack_t stack = { 0 };

	if (sp + NEAR - self.flow->roomy_sp < 2 * (uintptr_t)NEAR ||
	    raw_syscall(SYS_sigaltstack, 0, (long)&stack, 0, 0))
		return false;
	if (stack.ss_flags & SS_ONSTACK)
		return sp - (uintptr_t)stack.ss_sp < ROOM_NEEDED;
	if (self_has_flow() &&
	    sp + 2 * (uintptr_t)NEAR - (uintptr_t)stack.ss_sp > 4 * (uintptr_t)NEAR)
		self.flow->roomy_sp = sp;
	return false;
}

static long map_spare(void)
{
	register long flags __asm__("r10") = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
	register long file __asm__("r8") = -1, offset __asm__("r9") = 0;
	long result = SYS_mmap;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(0L), "S"((long)SPARE_SIZE), "d"((long)(PROT_READ | PROT_WRITE)),
			   "r"(flags), "r"(file), "r"(offset)
			 : "rcx", "r11", "memory");
	return result;
}

void arch_call_saved(void (*work)(void *), void *argument)
{
	static const uint64_t all = UINT64_MAX;
	long spare = is_cramped((uintptr_t)__builtin_frame_address(0)) ? map_spare() : -1;
	uint64_t signals;

	if (spare < 0) {
		arch_call_on(work, argument, NULL);
		return;
	}
	// Off its signal stack, the thread would get another signal at the top of that.
	raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&all, (long)&signals, sizeof(all));
	arch_call_on(work, argument, (char *)spare + SPARE_SIZE);
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&signals, 0, sizeof(all));
	raw_syscall(SYS_munmap, spare, SPARE_SIZE, 0, 0);
}
#else
// The portable hooks are ordinary calls, so the compiler has saved what it needs.
void arch_init(void)
{
}

void arch_call_saved(void (*work)(void *), void *argument)
{
	work(argument);
}
#endif
