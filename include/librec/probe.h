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

/* 0 while nothing is recorded; else a generation in the high half, new when sites may change. */
extern uint64_t rec_gate_;

/*
 * Each site has a static word: the gate at which it was last looked up, plus its record's word.
 * A word with this bit set, in a site or in a span, needs the library's attention.
 */
#define REC_OUT_OF_LINE_ 0x80000000u

/* No span has these bits. A handle with one would pass for another kind of record. */
#define REC_KIND_ 31u

/* The whole word of a site that is switched off, and of a span that sampling has left out. */
#define REC_OFF_ REC_OUT_OF_LINE_
/* In a site's word: sampling is on, and it chooses among this site's calls. */
#define REC_SAMPLING_ 2u
#define REC_SAMPLED_ 1u

#if defined(__clang__) || !defined(__x86_64__)
#define REC_CALLED_
#else
#define REC_CALLED_ __attribute__((noplt))
#endif

/* @where is the line, the file, the scope, its version and the name, each terminated. */
REC_CALLED_ rec_span_t rec_enter_(uint64_t *site, const char *where, const char *function,
				  int level);
rec_span_t rec_enter_remote_(uint64_t *site, const char *where, const char *function,
			     const char *traceparent);
rec_task_t rec_task_begin_(uint64_t *site, const char *where, const char *function);
REC_CALLED_ void rec_mark_(uint64_t *site, const char *where, const char *function, unsigned what,
			   rec_span_t span, const struct rec_value *values);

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
	uint64_t skipping; /* 1 inside a span that sampling has left out */
	uint64_t skips;    /* a gate, plus the spans to leave out at it */
};

extern __thread struct rec_thread_ rec_thread_ __attribute__((tls_model("initial-exec")));

#ifdef __cplusplus
}
#endif

#if defined(__x86_64__) && !defined(__clang_analyzer__)

/* Loads @offset with that of rec_thread_ from the thread pointer. */
#define REC_FIND_THREAD_(offset)                              \
	REC_X86_("movq rec_thread_@gottpoff(%%rip), " offset, \
		 "mov " offset ", [rip + rec_thread_@gottpoff]")

/*
 * Stores one record, and sets @done if it did. From label 1 to label 2 is a restartable sequence,
 * whose last instruction commits: if a signal or another thread gets the processor in between, the
 * kernel resumes at label 4. That gives up rather than starting again, so that a debugger can step
 * over it. The kernel's pointer is cleared on both ways out, since this code may be unloaded.
 * The lane is loaded first: once it is open, the pointer is the kernel's. The result is the carry
 * flag of the test for room, so nothing after that test changes the flags.
 *
 * ORDER(ring_commit:A), pairs with ring_peek:A. x86 makes stores visible in program order, so
 * whoever sees write_pos sees the record.
 */
/* clang-format off */
#define REC_COMMIT_(done, record, finish_record, prefetch)                                         \
	do {                                                                                       \
		uint64_t rec_pos_, rec_at_, rec_cursor_, rec_cs_, rec_a_, rec_d_;                  \
		__asm__ __volatile__(                                                              \
			".pushsection .data.rel.ro.librec,\"aw?\"\n"                               \
			".balign 32\n"                                                             \
			"9: .quad 0, 1f, 2f - 1f, 4f\n"                                            \
			".popsection\n"                                                            \
			REC_FIND_THREAD_("%[at]")                                                  \
			REC_X86_("movq %%fs:(%[at]), %%rax", "mov rax, fs:[%[at]]")                \
			REC_X86_("movq %%fs:16(%[at]), %[cs]", "mov %[cs], fs:[%[at] + 16]")       \
			REC_X86_("leaq 9b(%%rip), %%rdx", "lea rdx, [rip + 9b]")                   \
			REC_X86_("movq %%rdx, (%[cs])", "mov [%[cs]], rdx")                        \
			"1:\n"                                                                     \
			REC_X86_("movq %%fs:8(%[at]), %[cursor]", "mov %[cursor], fs:[%[at] + 8]") \
			REC_X86_("movq (%[cursor]), %[pos]", "mov %[pos], [%[cursor]]")            \
			REC_X86_("movq 16(%%rax), %[at]", "mov %[at], [rax + 16]")                 \
			finish_record                                                              \
			REC_X86_("cmpq (%%rax), %[pos]", "cmp %[pos], [rax]")                      \
			"jb 3f\n"                                                                  \
			REC_X86_("cmpq 8(%%rax), %[pos]", "cmp %[pos], [rax + 8]")                 \
			"jb 5f\n"                                                                  \
			".byte 0x0f, 0x1f, 0x05\n" /* a nop that holds */                          \
			".long 0x53053053\n"       /* glibc's signature */                         \
			"4: clc\n"                                                                 \
			"jmp 2f\n"                                                                 \
			"5: rdtsc\n"                                                               \
			REC_X86_("movl %%eax, 8(%[at], %[pos])", "mov [%[at] + %[pos] + 8], eax")  \
			REC_X86_("movl %%edx, 12(%[at], %[pos])", "mov [%[at] + %[pos] + 12], edx")\
			REC_X86_("leaq -8(%[at]), %[at]", "lea %[at], [%[at] - 8]")                \
			REC_X86_("leaq 8(%[pos]), %[pos]", "lea %[pos], [%[pos] + 8]")             \
			"3:\n"                                                                     \
			REC_X86_("movq %[rec], (%[at], %[pos])", "mov [%[at] + %[pos]], %[rec]")   \
			prefetch                                                                   \
			REC_X86_("leaq 8(%[pos]), %[pos]", "lea %[pos], [%[pos] + 8]")             \
			REC_X86_("movq %[pos], (%[cursor])", "mov [%[cursor]], %[pos]")            \
			"2:\n"                                                                     \
			REC_X86_("movq $0, (%[cs])", "mov qword ptr [%[cs]], 0")                   \
			: [rec] "+&r"(record), [pos] "=&r"(rec_pos_), [at] "=&r"(rec_at_),         \
			  [cursor] "=&r"(rec_cursor_), [cs] "=&r"(rec_cs_), "=&a"(rec_a_),         \
			  "=&d"(rec_d_), "=@ccc"(done)                                             \
			:                                                                          \
			: "memory");                                                               \
	} while (0)
/* clang-format on */

/* The flusher has read the ring's lines since they were last written, so enters ask for them early.
 */
#define REC_PREFETCH_ REC_X86_("prefetchw 2048(%[at], %[pos])", "prefetchw [%[at] + %[pos] + 2048]")

/* How the enter of a span finishes its record. */
#define REC_ADD_POSITION_                                 \
	REC_X86_("movq %[pos], %%rdx", "mov rdx, %[pos]") \
	REC_X86_("shlq $32, %%rdx", "shl rdx, 32")        \
	REC_X86_("orq %%rdx, %[rec]", "or %[rec], rdx")

/* In assembly, since a compiler may keep a thread's address across a switch of fibers. */
#define REC_SKIP_(instruction, constraint, skip)                        \
	do {                                                            \
		uint64_t rec_at_;                                       \
		__asm__ __volatile__(REC_FIND_THREAD_("%1") instruction \
				     : constraint(skip), "=&r"(rec_at_) \
				     :                                  \
				     : "cc", "memory");                 \
	} while (0)

/* Whether sampling leaves out a call of the site with @word. If so, sets the @span for it. */
REC_INLINE_ bool rec_skip_enter_(uint64_t gate, uint64_t word, rec_span_t *span)
{
	uint64_t skip;

	if (__builtin_expect(word >> 32 || !(word & REC_SAMPLING_), 0))
		return false;
	REC_SKIP_(REC_X86_("movq %%fs:24(%1), %0", "mov %0, fs:[%1 + 24]"), "=r", skip);
	if (skip)
		return true;
	REC_SKIP_(REC_X86_("movq %%fs:32(%1), %0", "mov %0, fs:[%1 + 32]"), "=r", skip);
	if (__builtin_expect(!(word & REC_SAMPLED_) || (--skip - gate) >> 32, 0))
		return false;
	REC_SKIP_(REC_X86_("movq $1, %%fs:24(%1)", "mov qword ptr fs:[%1 + 24], 1")
			  REC_X86_("movq %0, %%fs:32(%1)", "mov fs:[%1 + 32], %0"),
		  "+r", skip);
	span->bits = REC_OFF_;
	return true;
}

REC_INLINE_ bool rec_skip_exit_(rec_span_t span)
{
	uint64_t no = 0;

	if (span.bits != REC_OFF_)
		return false;
	REC_SKIP_(REC_X86_("movq %0, %%fs:24(%1)", "mov fs:[%1 + 24], %0"), "+r", no);
	return true;
}

#else
#define rec_skip_enter_(gate, word, span) false
#define rec_skip_exit_(span) false
#define REC_COMMIT_(done, record, finish_record, prefetch) ((void)(record), (done) = false)
#endif

/* An enter's record is its site's word, with its position above. The span is that record. */
REC_INLINE_ rec_span_t rec_span_enter_(uint64_t *site, const char *where, const char *function,
				       int level)
{
	uint64_t gate = __atomic_load_n(&rec_gate_, __ATOMIC_RELAXED);
	rec_span_t span = { 0 };

	if (!gate)
		return span;
	/* A plain integer would draw GCC's -Wclobbered in a function that calls setjmp(). */
	rec_span_t word = { gate ^ __atomic_load_n(site, __ATOMIC_ACQUIRE) };

	if (__builtin_expect(word.bits < REC_OUT_OF_LINE_, 1)) {
		bool done;

		REC_COMMIT_(done, word.bits, REC_ADD_POSITION_, REC_PREFETCH_);
		if (__builtin_expect(done, 1))
			return word;
	} else if (word.bits == REC_OFF_ || rec_skip_enter_(gate, word.bits, &span)) {
		return span;
	}
	return rec_enter_(site, where, function, level);
}

/* An exit's record is its enter's, plus one. */
REC_INLINE_ void rec_span_exit_(rec_span_t span)
{
	uint64_t record = span.bits + 1;

	if (!span.bits)
		return;
	if (__builtin_expect(!((uint32_t)span.bits & (REC_OUT_OF_LINE_ | REC_KIND_)), 1)) {
		bool done;

		REC_COMMIT_(done, record, "", "");
		if (__builtin_expect(done, 1))
			return;
	} else if (rec_skip_exit_(span)) {
		return;
	}
	(span_exit)(span);
	/* No tail call: the exit hook of a traced function must come after this. */
	__asm__ __volatile__("");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the cleanup attribute sets the type */
REC_INLINE_ void rec_scope_exit_(rec_span_t *span)
{
	rec_span_exit_(*span);
}

/* REC_SITE_() declares @pointer to a new site's word. */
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
#define REC_SITE_(pointer, level)                           \
	static_assert(REC_IS_LEVEL_(level), "not a level"); \
	uint64_t *const pointer = &rec_site_<__COUNTER__>::word
#else
#ifdef __clang__
#define REC_STATIC_(declaration)                                                             \
	_Pragma("clang diagnostic push") _Pragma(                                            \
		"clang diagnostic ignored \"-Wstatic-local-in-inline\"") static declaration; \
	_Pragma("clang diagnostic pop")
#else
#define REC_STATIC_(declaration) static declaration;
#endif
/* GCC takes the place of its warning from the last `struct` that it read, which must be here. */
#define REC_SITE_(pointer, level)                                               \
	REC_STATIC_(__typeof__(((struct rec_span_handle *)0)->bits) pointer[1]) \
	_Static_assert(REC_IS_LEVEL_(level), "not a level")
#endif

REC_INLINE_ bool rec_mark_is_on_(const uint64_t *site)
{
	uint64_t gate = __atomic_load_n(&rec_gate_, __ATOMIC_RELAXED);

	return gate && (gate ^ __atomic_load_n(site, __ATOMIC_RELAXED)) != REC_OFF_;
}

/* For marks.h. */
#define REC_WANTS_MARK_(site) rec_mark_is_on_(site)
#define REC_WANTS_SPAN_(span) ((span).bits & ~(uint64_t)REC_OUT_OF_LINE_)
#define REC_PUT_MARK_ rec_mark_

#define rec_recording() (__atomic_load_n(&rec_gate_, __ATOMIC_RELAXED) != 0)

#define REC_ENTER_(level, name)                                                      \
	__extension__({                                                              \
		REC_SITE_(rec_span_site_, level);                                    \
		REC_KEEPS_(level)                                                    \
		? rec_span_enter_(rec_span_site_, REC_WHERE_(name), __func__, level) \
		: REC_NO_SPAN_;                                                      \
	})
#define span_exit(...) rec_span_exit_(__VA_ARGS__)
#define SPAN_SCOPE_AT(level, name) REC_SCOPE_SPAN_(rec_scope_exit_, level, name)

#define REC_ENTER_REMOTE_(name, traceparent)                                              \
	__extension__({                                                                   \
		REC_SITE_(rec_remote_site_, REC_INFO);                                    \
		REC_KEEPS_(REC_INFO) && __atomic_load_n(&rec_gate_, __ATOMIC_RELAXED)     \
			? rec_enter_remote_(rec_remote_site_, REC_WHERE_(name), __func__, \
					    traceparent)                                  \
			: REC_NO_SPAN_;                                                   \
	})

/* Whatever the gate says: in a pause, a task still gets its stack. */
#define REC_TASK_BEGIN_(name)                                                \
	__extension__({                                                      \
		REC_SITE_(rec_task_site_, REC_INFO);                         \
		rec_task_begin_(rec_task_site_, REC_WHERE_(name), __func__); \
	})

#endif
