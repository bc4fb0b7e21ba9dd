// Gives a program without PIE the same addresses in every run, whatever else is loaded into it.
// Link with -Wl,--wrap=main,--wrap=malloc,--wrap=realloc,--wrap=free.
#include <stddef.h>
#include <string.h>
#include <ucontext.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
int __real_main(int argc, char **argv);

static _Alignas(16) char heap[64 << 20], stack[4 << 20], name[256];
static char *arguments[] = { "program", name, NULL };
static size_t used;

void *__wrap_malloc(size_t size)
{
	size_t *block = (void *)(heap + used);

	used += (size + 31) / 16 * 16;
	*block = size;
	return block + 2;
}

void *__wrap_realloc(void *old, size_t size)
{
	size_t had = old ? ((size_t *)old)[-2] : 0;

	return memcpy(__wrap_malloc(size), old ? old : heap, had < size ? had : size);
}

void __wrap_free(void *block)
{
	(void)block;
}

static void run(void)
{
	__real_main(2, arguments);
}

int __wrap_main(int argc, char **argv)
{
	static ucontext_t outer, inner;

	strncpy(name, argv[argc - 1], sizeof(name) - 1);
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	inner.uc_link = &outer;
	makecontext(&inner, run, 0);
	return swapcontext(&outer, &inner);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
