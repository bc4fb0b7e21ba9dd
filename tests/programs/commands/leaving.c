// Calls that are left without returning: by longjmp, or with an argument on a fiber.
#include <setjmp.h>
#include <ucontext.h>

#define KEPT __attribute__((noinline)) static void

static jmp_buf landing;
static ucontext_t outside, fiber;
static volatile int sink;

KEPT jump(void)
{
	longjmp(landing, 1);
}

KEPT clean(void)
{
	sink++;
}

KEPT yield(void)
{
	swapcontext(&fiber, &outside);
	sink++;
}

// Returns while its fiber is suspended for good, so that no exit is left over to be a stray.
KEPT abandon_fiber(void)
{
	static char stack[1 << 16];

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&fiber, yield, 0);
	swapcontext(&outside, &fiber);
	sink++;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1) {
		abandon_fiber();
		clean();
		return 0;
	}
	for (volatile int i = 0; i < 10; i++)
		if (!setjmp(landing))
			jump();
	clean();
	return 0;
}
