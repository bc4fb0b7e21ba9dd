/*
 * The inline probes. Include <librec.h> instead: names that end in an underscore are not for
 * programs. They are compiled into programs, though, so all that this file touches is ABI.
 */
#ifndef LIBREC_PROBE_H
#define LIBREC_PROBE_H

/* Else a span in a C99 `inline` function would draw a warning for its site's static word. */
#pragma GCC system_header

/* A vfork() child shares its parent's ring and must not record in it. */
#pragma redefine_extname vfork rec_vfork_

#ifdef __cplusplus
extern "C" {
#endif

/* 0 while nothing is recorded; else a generation in the high half, new whenever sites may change.
 */
extern uint64_t rec_gate_;

/*
 * Each site has a static word: the gate at which it was last looked up, plus its record's word.
 * A word with this bit set, in a site or in a span, needs the library's attention.
 */
#define REC_OUT_OF_LINE_ 0x80000000u

/* @where is the line, the file and the name, with a zero byte after each. */
rec_span_t rec_enter_(uint64_t *site, const char *where, const char *function);

/* Where a thread's next record goes. A limit is 0 unless the inline probe may take that path. */
struct rec_lane_ {
	uint64_t logical_limit; /* write_pos below this: store a record */
	uint64_t timed_limit;   /* else below this: store a record and the counter */
	uint64_t bias;          /* write_pos plus this is the address */
};

struct rec_thread_ {
	struct rec_lane_ *lane;
	uint64_t *write_pos;
	uint64_t *rseq_cs; /* the kernel's pointer to the running restartable sequence */
};

extern __thread struct rec_thread_ rec_thread_ __attribute__((tls_model("initial-exec")));

#ifdef __cplusplus
}
#define REC_INLINE_ static inline __attribute__((always_inline, no_instrument_function, unused))
#else
#define REC_INLINE_ extern inline __attribute__((always_inline, no_instrument_function, gnu_inline))
#endif

#if defined(__x86_64__) && !defined(REC_NO_ASM) && !defined(__clang_analyzer__)

/*
 * Stores one record, or sets %[record] to 0. From label 1 to label 2 is a restartable sequence,
 * whose last instruction commits: if a signal or another thread gets the processor in between, the
 * kernel resumes at label 4. That gives up rather than starting again, so that a debugger can step
 * over it. The kernel's pointer is cleared on both ways out, since this code may be unloaded.
 *
 * ORDER(ring_commit:A), pairs with ring_peek:A. x86 makes stores visible in program order, so
 * whoever sees write_pos sees the record.
 */
#define REC_COMMIT_(record, finish_record)                                                 \
	do {                                                                               \
		uint64_t rec_pos_, rec_at_, rec_cursor_, rec_cs_, rec_a_, rec_d_;          \
		__asm__ __volatile__(                                                      \
			".pushsection .data.rel.ro.librec,\"aw?\"\n"                       \
			".balign 32\n"                                                     \
			"9: .quad 0, 1f, 2f - 1f, 4f\n"                                    \
			".popsection\n"                                                    \
			"movq rec_thread_@gottpoff(%%rip), %[at]\n"                        \
			"movq %%fs:16(%[at]), %[cs]\n"                                     \
			"leaq 9b(%%rip), %%rax\n"                                          \
			"movq %%rax, (%[cs])\n"                                            \
			"1: movq %%fs:8(%[at]), %[cursor]\n"                               \
			"movq %%fs:(%[at]), %%rax\n"                                       \
			"movq (%[cursor]), %[pos]\n"                                       \
			"movq 16(%%rax), %[at]\n"                                          \
			"addq %[pos], %[at]\n" finish_record "cmpq (%%rax), %[pos]\n"      \
			"jb 3f\n"                                                          \
			"cmpq 8(%%rax), %[pos]\n"                                          \
			"jb 5f\n"                                                          \
			".byte 0x0f, 0x1f, 0x05\n" /* a nop that holds */                  \
			".long 0x53053053\n"       /* glibc's signature */                 \
			"4: xorl %k[rec], %k[rec]\n"                                       \
			"jmp 2f\n"                                                         \
			"5: rdtsc\n"                                                       \
			"movl %%eax, 8(%[at])\n"                                           \
			"movl %%edx, 12(%[at])\n"                                          \
			"addq $8, %[pos]\n"                                                \
			"3: movq %[rec], (%[at])\n"                                        \
			"addq $8, %[pos]\n"                                                \
			"movq %[pos], (%[cursor])\n"                                       \
			"2: movq $0, (%[cs])\n"                                            \
			: [rec] "+&r"(record), [pos] "=&r"(rec_pos_), [at] "=&r"(rec_at_), \
			  [cursor] "=&r"(rec_cursor_), [cs] "=&r"(rec_cs_), "=&a"(rec_a_), \
			  "=&d"(rec_d_)                                                    \
			:                                                                  \
			: "cc", "memory");                                                 \
	} while (0)

#else
#define REC_COMMIT_(record, finish_record) ((record) = 0)
#endif

/* An enter's record is its site's word, with its position above. The span is that record. */
REC_INLINE_ rec_span_t rec_span_enter_(uint64_t *site, const char *where, const char *function)
{
	rec_span_t span = { __atomic_load_n(&rec_gate_, __ATOMIC_RELAXED) };

	if (!span.bits)
		return span;
	span.bits ^= __atomic_load_n(site, __ATOMIC_ACQUIRE);
	if (__builtin_expect(span.bits < REC_OUT_OF_LINE_, 1)) {
		REC_COMMIT_(span.bits, "movq %[pos], %%rdx\n"
				       "shlq $32, %%rdx\n"
				       "orq %%rdx, %[rec]\n");
		if (__builtin_expect(span.bits != 0, 1))
			return span;
	}
	return rec_enter_(site, where, function);
}

/* An exit's record is its enter's, plus one. */
REC_INLINE_ void rec_span_exit_(rec_span_t span)
{
	uint64_t record = span.bits + 1;

	if (!span.bits)
		return;
	if (__builtin_expect(!(span.bits & REC_OUT_OF_LINE_), 1)) {
		REC_COMMIT_(record, "");
		if (__builtin_expect(record != 0, 1))
			return;
	}
	(span_exit)(span);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the cleanup attribute sets the type */
REC_INLINE_ void rec_scope_exit_(rec_span_t *span)
{
	rec_span_exit_(*span);
}

#define REC_STRING2_(x) #x
#define REC_STRING_(x) REC_STRING2_(x)
#define REC_PASTE2_(a, b) a##b
#define REC_PASTE_(a, b) REC_PASTE2_(a, b)
#define REC_WHERE_(name) REC_STRING_(__LINE__) "\0" __FILE__ "\0" name ""

#ifdef __cplusplus
/* A static in an inline function would be a unique symbol, and keep a plug-in from unloading. */
extern "C++" {
namespace
{
template <int> struct rec_site_ {
	static uint64_t word;
};
template <int number> uint64_t rec_site_<number>::word;
} // namespace
}
#define span_enter(name) rec_span_enter_(&rec_site_<__COUNTER__>::word, REC_WHERE_(name), __func__)
#else
#define span_enter(name)                                                 \
	__extension__({                                                  \
		static uint64_t rec_site_;                               \
		rec_span_enter_(&rec_site_, REC_WHERE_(name), __func__); \
	})
#endif

#define span_exit(...) rec_span_exit_(__VA_ARGS__)
#define SPAN_SCOPE(name)                               \
	rec_span_t REC_PASTE_(rec_scope_, __COUNTER__) \
		__attribute__((cleanup(rec_scope_exit_), unused)) = span_enter(name)

#endif
