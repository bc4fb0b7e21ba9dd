#include "policy/demangle_full.h"

#include "common/base/file.h"
#include "common/elf/mangling.h"
#include "common/elf/rust.h"
#include LIBIBERTY_DEMANGLE_H

// libiberty refuses a C++ symbol of more than 1,024 bytes, and one of that size needs at most 4
// MiB.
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

static void run_cxx(void *argument)
{
	struct job *job = argument;

	job->done = cplus_demangle_v3_callback(job->symbol, DMGL_PARAMS, append, job->out);
}

static void run_rust(void *argument)
{
	struct job *job = argument;

	job->done = rust_demangle_callback(job->symbol, DMGL_NO_OPTS, append, job->out);
}

static bool run(void (*work)(void *), const char *symbol, struct buffer *out)
{
	static char *stack;
	struct job job = { symbol, out };

	if (!stack)
		stack = pages_alloc(STACK_SIZE);
	if (stack)
		call_on_stack(&job, work, stack + STACK_SIZE);
	return job.done && !out->failed;
}

// libiberty calls malloc for an identifier in Punycode, which is a "u" and then a length. With a
// letter that has no meaning in place of each such "u", only a symbol that has none still parses.
static bool may_have_punycode(const char *symbol)
{
	AUTO_BUFFER struct buffer trial = { 0 };
	AUTO_BUFFER struct buffer ignored = { 0 };
	bool has_changed = false;

	buffer_put(&trial, symbol, strlen(symbol) + 1);
	for (size_t i = 1; i < trial.size; i++) {
		if (trial.data[i - 1] == 'u' && trial.data[i] >= '0' && trial.data[i] <= '9') {
			trial.data[i - 1] = 'Z';
			has_changed = true;
		}
	}
	return trial.failed || (has_changed && !run(run_rust, (char *)trial.data, &ignored));
}

static bool demangle_rust(struct buffer *out, struct text symbol)
{
	static struct buffer terminated;

	terminated.size = 0;
	buffer_put(&terminated, symbol.data, symbol.size);
	buffer_put(&terminated, "", 1);

	const char *string = (char *)terminated.data;

	return !terminated.failed && !(string[1] == 'R' && may_have_punycode(string)) &&
	       run(run_rust, string, out);
}

bool demangle_full(struct buffer *out, struct text symbol)
{
	static char terminated[DEMANGLE_RECURSION_LIMIT / 2 + 1];
	AUTO_BUFFER struct buffer room = { 0 };

	if (rust_is_symbol(symbol))
		return demangle_rust(out, symbol);
	return text_copy(terminated, sizeof(terminated), mangling_simplify(symbol, &room)) &&
	       run(run_cxx, terminated, out);
}
