// The return stubs: see code/return_stub.h. Each pushes its real return address, and goes on.
#include <cet.h>

#include "code/return_stub.h"

#define DW_CFA_DEF_CFA_EXPRESSION 0x0f
#define DW_CFA_EXPRESSION 0x10
#define DW_CFA_VAL_EXPRESSION 0x16
#define RSP 7
#define RIP 16
#define JUMP_AT 11

// Parts of DWARF expressions. A stub's row is found from its `push`.
#define AT_RSP(offset) 0x77, offset
#define AT_RIP(offset) 0x80, offset
#define PLUS(number) 0x23, number
#define LOAD(size) 0x94, size
#define SKIP(size) 0x2f, size, 0
#define STUB AT_RIP(0), 0x09, 0xf0, 0x1a
#define ROW STUB, 0x12, PLUS(JUMP_AT - 4), LOAD(4), 0x22, PLUS(JUMP_AT)
#define FRAME_SIZE ROW, PLUS(8), 0x06
// Skips so many bytes if the stub has pushed the address.
#define UNLESS_PUSHED(size) AT_RIP(0), 0x3f, 0x1a, 0x30 + JUMP_AT, 0x29, 0x28, size, 0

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
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION, 33, \
		UNLESS_PUSHED(22), FRAME_SIZE, AT_RSP(0), 0x22, SKIP(2), AT_RSP(8)
	.cfi_escape DW_CFA_VAL_EXPRESSION, RSP, 16, UNLESS_PUSHED(5), AT_RSP(0), SKIP(2), AT_RSP(8)
	.cfi_escape DW_CFA_EXPRESSION, RIP, 27, UNLESS_PUSHED(16), ROW, SKIP(2), AT_RSP(0)
	STUBS RETURN_BARE_END, report_bare_return
	STUBS RETURN_STAMPED_END, report_stamped_return
	STUBS RETURN_STUB_COUNT, report_return
	.cfi_endproc
	.size return_stub_code, . - return_stub_code

	.section .note.GNU-stack, "", @progbits
