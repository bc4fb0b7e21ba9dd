// The library's own restartable sequence: the inline probe's, for a record of any size.
#pragma once

#include "common/base/bytes.h"

// Its first instruction is label 1, the one that commits comes just before 2, and 4 is the way out.
#define RSEQ_DESCRIPTOR                             \
	".pushsection .data.rel.ro.librec,\"aw\"\n" \
	".balign 32\n"                              \
	"9: .quad 0, 1f, 2f - 1f, 4f\n"             \
	".popsection\n"

/**
 * commit() - Append the @size bytes at @record, if write_pos is still @pos and they fit.
 * @bias, @limit: those of the writer.
 * @rseq_cs: the kernel's pointer. Inside a guard nothing can come between, and any word will do.
 * Return: whether it did. If not, the ring is as it was.
 *
 * ORDER(ring_commit:A), pairs with ring_peek:A.
 */
static inline bool commit(const uint64_t *bias, const uint64_t *limit, uint64_t *write_pos,
			  uint64_t *rseq_cs, uint64_t pos, const uint64_t *record, uint64_t size)
{
	uint64_t end = pos + size, to, word;

#if defined(__x86_64__)
	__asm__ __volatile__(
		RSEQ_DESCRIPTOR "leaq 9b(%%rip), %[word]\n"
				"movq %[word], (%[cs])\n"
				"1: cmpq %[pos], (%[cursor])\n"
				"jne 4f\n"
				"cmpq %[limit], %[end]\n"
				"ja 4f\n"
				"movq %[bias], %[to]\n"
				"addq %[pos], %[to]\n"
				"3: movq -8(%[record], %[size]), %[word]\n"
				"movq %[word], -8(%[to], %[size])\n"
				"subq $8, %[size]\n"
				"jnz 3b\n"
				"movq %[end], (%[cursor])\n"
				"2: jmp 5f\n"
				".byte 0x0f, 0x1f, 0x05\n"
				".long 0x53053053\n"
				"4: movl $1, %k[size]\n"
				"5: movq $0, (%[cs])\n"
#elif defined(__aarch64__)
	__asm__ __volatile__(
		RSEQ_DESCRIPTOR "adrp %[word], 9b\n"
				"add %[word], %[word], :lo12:9b\n"
				"str %[word], [%[cs]]\n"
				"1: ldr %[word], [%[cursor]]\n"
				"cmp %[word], %[pos]\n"
				"b.ne 4f\n"
				"ldr %[word], %[limit]\n"
				"cmp %[end], %[word]\n"
				"b.hi 4f\n"
				"ldr %[to], %[bias]\n"
				"add %[to], %[to], %[pos]\n"
				"3: subs %[size], %[size], 8\n"
				"ldr %[word], [%[record], %[size]]\n"
				"str %[word], [%[to], %[size]]\n"
				"b.ne 3b\n"
				"stlr %[end], [%[cursor]]\n"
				"2: b 5f\n"
				".inst 0xd428bc00\n"
				"4: mov %[size], 1\n"
				"5: str xzr, [%[cs]]\n"
#elif defined(__riscv)
	__asm__ __volatile__(
		RSEQ_DESCRIPTOR "lla %[word], 9b\n"
				"sd %[word], (%[cs])\n"
				"1: ld %[word], (%[cursor])\n"
				"bne %[word], %[pos], 4f\n"
				"ld %[word], %[limit]\n"
				"bgtu %[end], %[word], 4f\n"
				"3: addi %[size], %[size], -8\n"
				"ld %[to], %[bias]\n"
				"add %[to], %[to], %[pos]\n"
				"add %[to], %[to], %[size]\n"
				"add %[word], %[record], %[size]\n"
				"ld %[word], (%[word])\n"
				"sd %[word], (%[to])\n"
				"bnez %[size], 3b\n"
				"fence rw, w\n"
				"sd %[end], (%[cursor])\n"
				"2: j 5f\n"
				".4byte 0xf1401073\n"
				"4: li %[size], 1\n"
				"5: sd zero, (%[cs])\n"
#endif
		: [size] "+&r"(size), [to] "=&r"(to), [word] "=&r"(word)
		: [cursor] "r"(write_pos), [cs] "r"(rseq_cs), [pos] "r"(pos), [end] "r"(end),
		  [record] "r"(record), [limit] "m"(*limit), [bias] "m"(*bias)
		: "cc", "memory");
	return !size;
}
