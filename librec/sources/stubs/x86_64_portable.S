// The linker's --wrap sends the module's calls of the portable hooks here. That makes each a direct
// call of a known address, which the library can find and aim at a thunk.
#include <cet.h>

.macro WRAP name
	.globl __wrap_\name
	.hidden __wrap_\name
	.type __wrap_\name, @function
	.balign 16
__wrap_\name:
	.cfi_startproc
	_CET_ENDBR
	// Before the module's first constructor, it may not even have been relocated.
	cmpq $0, rec_shadow_(%rip)
	je 1f
	jmp *__real_\name@GOTPCREL(%rip)
1:	ret
	.cfi_endproc
	.size __wrap_\name, . - __wrap_\name
.endm

	.hidden rec_shadow_, __fentry__, __return__
	.text
	WRAP __cyg_profile_func_enter
	WRAP __cyg_profile_func_exit

	// A struct rec_hooks_.
	.section .data.rel.ro, "aw"
	.globl rec_own_hooks_
	.hidden rec_own_hooks_
	.balign 8
rec_own_hooks_:
	.quad __fentry__, __return__
	.quad __wrap___cyg_profile_func_enter, __wrap___cyg_profile_func_exit
	.quad __real___cyg_profile_func_enter

	.section .note.GNU-stack, "", @progbits
