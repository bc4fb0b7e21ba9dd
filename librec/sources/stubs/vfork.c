// The linker's --wrap sends the module's vfork() here. It returns twice on one stack, so it must be
// reached by a jump, which C cannot promise.
__asm__(".pushsection .text\n"
	".globl __wrap_vfork\n"
	".hidden __wrap_vfork\n"
	".type __wrap_vfork, %function\n"
	".balign 16\n"
	"__wrap_vfork:\n"
#if defined(__x86_64__)
	"endbr64\n"
	"jmp rec_vfork_@PLT\n"
#elif defined(__aarch64__)
	"hint 34\n" // bti c
	"b rec_vfork_\n"
#elif defined(__riscv)
	"tail rec_vfork_@plt\n"
#endif
	".size __wrap_vfork, . - __wrap_vfork\n"
	".popsection\n");
