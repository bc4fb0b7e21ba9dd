#include "thread/vfork.h"

#include <unistd.h>

#include "recording/gate.h"
#include "thread/self.h"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own name, and that of the sanitizers' wrapper
extern vfork_function __vfork;
extern vfork_function __interceptor_vfork __attribute__((weak));
// NOLINTEND(bugprone-reserved-identifier)

vfork_function *_Atomic vfork_undiverted;

struct vfork_result {
	long pid;
	void *return_address;
};

vfork_function *vfork_begin(void *return_address);
struct vfork_result vfork_end(pid_t pid);

// The child will overwrite the stack, so the return address waits here.
__attribute__((used)) vfork_function *vfork_begin(void *return_address)
{
	self.vfork_return = return_address;
	// With nothing being recorded there may be no system call, and no handler needs the answer.
	self.vfork_parent = gate_load() ? (int)raw_syscall(SYS_getpid, 0, 0, 0, 0) : 0;
	self.vforking = true;
	self_aim_probes();
	if (vfork_undiverted)
		return vfork_undiverted;
	return __interceptor_vfork ? __interceptor_vfork : __vfork;
}

__attribute__((used)) struct vfork_result vfork_end(pid_t pid)
{
	if (pid) {
		self.vforking = false;
		self_aim_probes();
	}
	return (struct vfork_result){ pid, self.vfork_return };
}

__asm__(".pushsection .text\n"
	".globl rec_vfork_, vfork_diverted\n"
	".hidden vfork_diverted\n"
	".type rec_vfork_, %function\n"
	".balign 16\n"
	"rec_vfork_:\n"
	"vfork_diverted:\n"
#if defined(__x86_64__)
	"endbr64\n"
	"popq %rdi\n"
	"call vfork_begin\n"
	"call *%rax\n"
	"movl %eax, %edi\n"
	"call vfork_end\n"
	// The two share a shadow stack too, whose top entry the child must leave for the parent.
	"testl %eax, %eax\n"
	"jnz 1f\n"
	"notrack jmp *%rdx\n"
	"1: pushq %rdx\n"
	"ret\n"
#elif defined(__aarch64__)
	"hint 34\n" // bti c
	"mov x0, x30\n"
	"bl vfork_begin\n"
	"blr x0\n"
	"bl vfork_end\n"
	"ret x1\n"
#elif defined(__riscv)
	"mv a0, ra\n"
	"call vfork_begin\n"
	"jalr a0\n"
	"call vfork_end\n"
	"jr a1\n"
#else
#error "librec runs on x86-64, arm64 and riscv64"
#endif
	".size rec_vfork_, . - rec_vfork_\n"
	".popsection\n");
