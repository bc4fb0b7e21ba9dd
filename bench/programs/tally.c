// Hooks that only count. Linked in place of a tracer, they tell how many events it must record.
#include <stdio.h>

__attribute__((used)) static unsigned long events;

#ifdef __x86_64__
__asm__(".pushsection .text\n"
	".globl __fentry__, __return__\n"
	"__fentry__:\n"
	"__return__:\n"
	"incq events(%rip)\n"
	"ret\n"
	".popsection");
#endif

// NOLINTBEGIN(bugprone-reserved-identifier,misc-unused-parameters)
void __cyg_profile_func_enter(void *function, void *caller)
{
	events++;
}

void __cyg_profile_func_exit(void *function, void *caller)
{
	events++;
}
// NOLINTEND(bugprone-reserved-identifier,misc-unused-parameters)

__attribute__((destructor)) static void print_events(void)
{
	printf("%lu\n", events);
}
