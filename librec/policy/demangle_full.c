#include "policy/demangle_full.h"

#include "common/base/file.h"
#include "common/elf/mangling.h"
#include LIBIBERTY_DEMANGLE_H

// libiberty refuses a symbol of more than 1,024 bytes, and one of that size needs at most 4 MiB.
#define STACK_SIZE (5u << 20)

struct job {
	const char *symbol;
	struct buffer *out;
	bool done;
};

void call_on_stack(void *argument, void (*work)(void *), void *top);

__asm__(".pushsection .text\n"
	".globl call_on_stack\n"
	".hidden call_on_stack\n"
	".type call_on_stack, %function\n"
	".balign 16\n"
	"call_on_stack:\n"
#if defined(__x86_64__)
	"xchgq %rdx, %rsp\n"
	"pushq %rdx\n"
	"pushq %rdx\n"
	"call *%rsi\n"
	"popq %rsp\n"
#elif defined(__aarch64__)
	"mov x3, sp\n"
	"mov sp, x2\n"
	"stp x3, x30, [sp, -16]!\n"
	"blr x1\n"
	"ldp x3, x30, [sp]\n"
	"mov sp, x3\n"
#elif defined(__riscv)
	"sd sp, -16(a2)\n"
	"sd ra, -8(a2)\n"
	"addi sp, a2, -16\n"
	"jalr a1\n"
	"ld ra, 8(sp)\n"
	"ld sp, 0(sp)\n"
#endif
	"ret\n"
	".size call_on_stack, . - call_on_stack\n"
	".popsection\n");

static void append(const char *text, size_t size, void *out)
{
	buffer_put(out, text, size);
}

static void run_job(void *argument)
{
	struct job *job = argument;

	job->done = cplus_demangle_v3_callback(job->symbol, DMGL_PARAMS, append, job->out);
}

bool demangle_full(struct buffer *out, struct text symbol)
{
	static char *stack;
	static char terminated[DEMANGLE_RECURSION_LIMIT / 2 + 1];
	struct job job = { terminated, out };
	AUTO_BUFFER struct buffer room = { 0 };

	if (!stack)
		stack = pages_alloc(STACK_SIZE);
	if (stack && text_copy(terminated, sizeof(terminated), mangling_simplify(symbol, &room)))
		call_on_stack(&job, run_job, stack + STACK_SIZE);
	return job.done && !out->failed;
}
