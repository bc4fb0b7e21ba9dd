// The return stubs: see code/return_stub.h. Each pushes its real return address, and goes on.
#include <cet.h>

#include "code/return_stub.h"

#define DW_CFA_DEF_CFA_EXPRESSION 0x0f
#define DW_CFA_EXPRESSION 0x10
#define DW_CFA_VAL_EXPRESSION 0x16
#define RSP 7
#define RIP 16
#define JUMP_AT 10

// Parts of DWARF expressions, which keep to the operations that Valgrind knows: it has no branch.
#define AT_RSP 0x77, 0
#define AT_RIP 0x80, 0
#define NUMBER(small) 0x09, small
#define LOAD 0x06
#define AND 0x1a
#define TIMES 0x1e
#define PLUS 0x22
#define SHIFT_RIGHT 0x25
#define STUB AT_RIP, NUMBER(0xf0), AND
// A stub's row is found from its `push`.
#define DISTANCE STUB, NUMBER(JUMP_AT - 8), PLUS, LOAD, NUMBER(32), SHIFT_RIGHT
#define ROW STUB, DISTANCE, PLUS, NUMBER(JUMP_AT), PLUS
#define FRAME_SIZE ROW, NUMBER(8), PLUS, LOAD
// These make a value 0 unless the stub has pushed the address, and if it has.
#define IF_PUSHED AT_RIP, NUMBER(15), AND, NUMBER(JUMP_AT), 0x29, TIMES
#define UNLESS_PUSHED AT_RIP, NUMBER(15), AND, NUMBER(JUMP_AT), 0x2e, TIMES
#define CALLERS_RSP AT_RSP, NUMBER(8), IF_PUSHED, PLUS

// Defines \name, a struct rec_return_stubs_.
.macro RETURN_STUBS name, count
	.text
	.type \name\()code, @function
	.balign RETURN_STUB_SIZE
\name\()code:
	.cfi_startproc
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION, 49, CALLERS_RSP, FRAME_SIZE, UNLESS_PUSHED, PLUS
	.cfi_escape DW_CFA_VAL_EXPRESSION, RSP, 14, CALLERS_RSP
	.cfi_escape DW_CFA_EXPRESSION, RIP, 42, ROW, UNLESS_PUSHED, AT_RSP, IF_PUSHED, PLUS
	.set .Lrow, 0
	.rept \count
	call *RETURN_STUB_CALLEE(%rsp)
	pushq .Lrows + .Lrow(%rip)
	jmp *.Lrows + .Lrow + RETURN_ROW_REPORT(%rip)
	.set .Lrow, .Lrow + RETURN_ROW_SIZE
	.endr
	.cfi_endproc
	.size \name\()code, . - \name\()code

	.bss
	.balign 8
.Lrows:
	.zero \count * RETURN_ROW_SIZE

	.data
	.globl \name
	.hidden \name
	.balign 8
\name:
	.quad \name\()code, .Lrows
	.long \count, 0

	.section .note.GNU-stack, "", @progbits
.endm
