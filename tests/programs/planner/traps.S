// Functions that are hard to patch, or must not be. Each maps a long to a long: see call_traps.c.
// Those whose names begin with an underscore are only helpers.
	.macro function name, align=4
	.p2align \align
	.globl \name
	.type \name, @function
\name:	.cfi_startproc
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

	.macro save register
	push \register
	.cfi_adjust_cfa_offset 8
	.endm

	.macro restore register
	pop \register
	.cfi_adjust_cfa_offset -8
	.endm

	.text
	.p2align 12

// These can be traced.

function _twice
	lea (%rdi,%rdi), %rax
	ret
end _twice

function tiny
	mov %edi, %eax
	ret
end tiny

function after_endbr
	endbr64
	lea 1(%rdi), %rax
	rep ret
end after_endbr

function relative_operand
	cmpl $7, seven(%rip)
	sete %al
	movzbl %al, %eax
	ret
end relative_operand

function branch_in_entry
	test %edi, %edi
	jz 1f
	inc %edi
1:	lea 2(%rdi), %eax
	ret
end branch_in_entry

function _return_address
	mov (%rsp), %rax
	ret
end _return_address

// It gives 0 if the moved call pushes what it did before.
function call_in_entry
	save %rbx
	call _return_address
1:	sub own_return(%rip), %rax
	restore %rbx
	ret
end call_in_entry
	.data
own_return: .quad 1b
	.text

function _call_pointer
	save %rbx
	xchg %rax, %rsi
	call *%rax
	add $1, %rax
	restore %rbx
	ret
end _call_pointer

function indirect_call_in_entry
	lea _twice(%rip), %rsi
	jmp _call_pointer
end indirect_call_in_entry

function conditional_tail
	test $1, %edi
	jnz _twice
	xor %eax, %eax
	ret
end conditional_tail

function indirect_tail
	lea pointers(%rip), %rax
	jmp *8(%rax)
end indirect_tail

// The cases fall into one another, so only the table tells of their ways in.
function frameless_switch
	lea cases(%rip), %rdx
	movslq (%rdx,%rdi,4), %rcx
	xor %eax, %eax
	add %rdx, %rcx
	jmp *%rcx
.Lcase0: add $100, %eax
.Lcase1: add $10, %eax
.Lcase2: inc %eax
.Lcase3: ret
end frameless_switch

function with_cold_part
	mov %rdi, -8(%rsp)
	cmp $2, %edi
	jae .Lcold
.Lwarm:	mov -8(%rsp), %rax
	ret
end with_cold_part

	.p2align 4
.Lcold:	.cfi_startproc
	je .Lwarm
	imul $5, -8(%rsp), %rax
	ret
	.cfi_endproc

// Three ways lead to its `ret`, and another function begins right after that.
function crowded_exit
	mov $1, %eax
	cmp $1, %rdi
	jb 2f
	je 1f
	add $1000, %eax
1:	inc %eax
2:	ret
end crowded_exit

// Only a hop fits after its call.
function exit_after_call, 0
	save %rbx
	add $1000, %rdi
	sub $900, %rdi
	call _twice
	restore %rbx
	ret
end exit_after_call

// These cannot.

function no_room_for_entry, 0
	mov %edi, %eax
	ret
end no_room_for_entry

function no_room_for_exit, 0
	add $3, %rdi
	call _twice
	ret
end no_room_for_exit

function loops_to_start, 0
	add $3, %rdi
	cmp $20, %rdi
	jb loops_to_start
	mov %rdi, %rax
	ret
end loops_to_start

function falls_through
	add $1000, %rdi
end falls_through

function fallen_into, 0
	lea 5(%rdi), %rax
	ret
end fallen_into

function jumps_into_middle
	mov $9, %eax
	jmp 1f
end jumps_into_middle

function jumped_into
	xor %eax, %eax
1:	add %rdi, %rax
	ret
end jumped_into

function _takes_carry
	mov $0, %eax
	adc $0, %eax
	ret
end _takes_carry

function passes_carry
	cmp $2, %rdi
	jmp _takes_carry
end passes_carry

function _sets_carry
	cmp $2, %rdi
	ret
end _sets_carry

function _relays_carry
	xor $1, %rdi
	jmp _sets_carry
end _relays_carry

function reads_carry
	xor %eax, %eax
	call _relays_carry
	adc $1000, %eax
	ret
end reads_carry

function untold_push
	push %rdi
	mov $1, %eax
	pop %rax
	ret
end untold_push

function _retpoline
	call 2f
1:	pause
	jmp 1b
2:	.cfi_adjust_cfa_offset 8
	mov %rax, (%rsp)
	ret
end _retpoline

function tail_by_retpoline
	lea _twice(%rip), %rax
	jmp _retpoline
end tail_by_retpoline

function computed_jump
	lea 1f(%rip), %rcx
	xor %eax, %eax
	lea (%rcx,%rdi,2), %rcx
	jmp *%rcx
1:	inc %eax
	inc %eax
	inc %eax
	ret
end computed_jump

function _tail_by_rbx
	add $1, %rdi
	jmp *%rbx
end _tail_by_rbx

function saves_rbx
	save %rbx
	lea _twice(%rip), %rbx
	call _tail_by_rbx
	add $1, %rax
	restore %rbx
	ret
end saves_rbx

function data_in_code
	mov 1f(%rip), %eax
	ret
1:	.long 0x90909090
end data_in_code

	.p2align 4
	.globl no_unwind_table
	.type no_unwind_table, @function
no_unwind_table:
	lea 1000(%rdi), %rax
	ret
	.size no_unwind_table, . - no_unwind_table

	.section .rodata
	.p2align 2
cases:	.long .Lcase0 - cases, .Lcase1 - cases, .Lcase2 - cases, .Lcase3 - cases
seven:	.long 7

	.data
pointers: .quad 0, _twice

	.section .note.GNU-stack, "", @progbits
