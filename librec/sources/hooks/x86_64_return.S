// The return stubs: see code/return_stub.h. Each pushes its real return address, and goes on.
#include <cet.h>

#include "code/return_stub.h"

#define DW_CFA_DEF_CFA_EXPRESSION 0x0f
#define DW_CFA_EXPRESSION 0x10
#define DW_CFA_VAL_EXPRESSION 0x16
#define RSP 7
#define RIP 16

// Parts of DWARF expressions. At its first instruction, a stub's row is found from that instruction.
#define AT_RSP(offset) 0x77, offset
#define AT_RIP(offset) 0x80, offset
#define LOAD(size) 0x94, size
#define SKIP(size) 0x2f, size, 0
#define ROW AT_RIP(2), LOAD(4), AT_RIP(6), 0x22
#define FRAME_SIZE ROW, 0x23, 8, 0x06
// Skips so many bytes unless the program counter is at a stub's `push`.
#define IF_AT_PUSH(size) AT_RIP(0), LOAD(1), 0x08, 0xff, 0x2e, 0x28, size, 0

	.text
	.globl return_stub_code
	.hidden return_stub_code, return_rows
	.type return_stub_code, @function
	.cfi_startproc
	.cfi_escape DW_CFA_DEF_CFA_EXPRESSION, 28, \
		IF_AT_PUSH(16), FRAME_SIZE, AT_RSP(0), 0x22, SKIP(2), AT_RSP(8)
	.cfi_escape DW_CFA_VAL_EXPRESSION, RSP, 17, IF_AT_PUSH(5), AT_RSP(0), SKIP(2), AT_RSP(8)
	.cfi_escape DW_CFA_EXPRESSION, RIP, 22, IF_AT_PUSH(10), ROW, SKIP(2), AT_RSP(0)
	// An unwinder looks a return address up by the byte before it.
	nop
return_stub_code:
	.set row, 0
	.rept RETURN_STUB_COUNT
	pushq return_rows + row(%rip)
	.byte 0xe9
	.long report_return - . - 4
	.set row, row + RETURN_ROW_SIZE
	.endr
	.cfi_endproc
	.size return_stub_code, . - return_stub_code

	.hidden enter_from_return_stub
	.type report_return, @function
report_return:
	.cfi_startproc
	call enter_from_return_stub
	// The processor has used up its guess at this address, so `ret` would spoil the next.
	leaq 8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	notrack jmp *-8(%rsp)
	.cfi_endproc
	.size report_return, . - report_return

	.section .note.GNU-stack, "", @progbits
