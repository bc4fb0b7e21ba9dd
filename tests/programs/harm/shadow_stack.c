// Steps through vfork() and keeps the shadow stack that a processor would. x86-64 only.
#include <librec.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TRAP_FLAG "0x100"
#define RET 0xc3

// The two processes share the entries, and each has its own depth.
static volatile greg_t entries[64];
static volatile int returns, mismatches;
static struct {
	const unsigned char *last;
	int depth;
} parent, child;
static pid_t parent_id;

static bool is_call(const unsigned char *code)
{
	// REX, or the prefix with which the linker pads a call that it has made direct.
	code += (*code & 0xf0) == 0x40 || *code == 0x67;
	return code[0] == 0xe8 || (code[0] == 0xff && (code[1] >> 3 & 7) == 2);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	static bool left_libc;
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	__auto_type own = getpid() == parent_id ? &parent : &child;

	(void)signal, (void)info;
	if (own == &child && !child.last)
		child = parent;
	if (own->last && is_call(own->last)) {
		entries[own->depth++] = *(const greg_t *)registers[REG_RSP];
	} else if (own->last && *own->last == RET) {
		// Under a real shadow stack, the child leaves glibc's vfork() by a jump.
		if (own == &child && !left_libc) {
			left_libc = true;
		} else {
			returns++;
			mismatches += !own->depth || entries[--own->depth] != registers[REG_RIP];
		}
	}
	own->last = (const unsigned char *)registers[REG_RIP];
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };
	int status;

	parent_id = getpid();
	sigaction(SIGTRAP, &action, NULL);
	__asm__ volatile("pushfq; orq $" TRAP_FLAG ", (%%rsp); popfq; nop" ::: "memory", "cc");
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
	if (!vfork())
		_exit(0);
	__asm__ volatile("pushfq; andq $~" TRAP_FLAG ", (%%rsp); popfq" ::: "memory", "cc");
	wait(&status);
	printf("%d %d %d %d\n", returns, mismatches, parent.depth, status);
	return 0;
}
