// The return stubs: see code/return_stub.h. Each pushes its real return address, and goes on.
#include <cet.h>

#include "code/return_stub.h"

#define DW_CFA_DEF_CFA_EXPRESSION 0x0f
#define DW_CFA_EXPRESSION 0x10
#define DW_CFA_VAL_EXPRESSION 0x16
#define RSP 7
#define RIP 16
#define JUMP_AT 11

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

	.set row, 0
.macro STUBS end, report
	.hidden \report
	.rept \end - row / RETURN_ROW_SIZE
	notrack call *RETURN_STUB_CALLEE(%rsp)
	pushq return_rows + row(%rip)
	.byte 0xe9
	.long \report - . - 4
	.set row, row + RETURN_ROW_SIZE
	.endr
.endm

	.text
	.globl return_stub_code
	.hidden return_stub_code, return_rows
	.type return_stub_code, @function
	.balign RETURN_STUB_SIZE
return_stub_code:
	.cfi_startproc
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION, 49, CALLERS_RSP, FRAME_SIZE, UNLESS_PUSHED, PLUS
	.cfi_escape DW_CFA_VAL_EXPRESSION, RSP, 14, CALLERS_RSP
	.cfi_escape DW_CFA_EXPRESSION, RIP, 42, ROW, UNLESS_PUSHED, AT_RSP, IF_PUSHED, PLUS
	STUBS RETURN_BARE_END, report_bare_return
	STUBS RETURN_STAMPED_END, report_stamped_return
	STUBS RETURN_STUB_COUNT, report_return
	.cfi_endproc
	.size return_stub_code, . - return_stub_code

	.section .note.GNU-stack, "", @progbits
