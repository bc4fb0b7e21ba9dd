/*
 * -DREC_USDT: statically defined probes of the provider "librec", around whatever probe.h or
 * disabled.h has made of the macros. Include <librec.h> instead. docs/api.md lists the arguments.
 *
 * The notes are written here, since <sys/sdt.h> can give semaphores only to all of a file's probes,
 * the program's own included.
 */
#ifndef LIBREC_USDT_H
#define LIBREC_USDT_H

#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif

/* One of each for a module. A tool raises the semaphore while it is attached to any probe. */
#define REC_PER_MODULE_ __attribute__((weak, visibility("hidden"), used))
REC_PER_MODULE_ __attribute__((section(".probes"))) volatile unsigned short rec_usdt_semaphore_ = 0;
REC_PER_MODULE_ uint32_t rec_usdt_spans_ = 0;

#ifdef __cplusplus
}
#endif

#define REC_ATTACHED_() __builtin_expect(rec_usdt_semaphore_ != 0, 0)

/*
 * Only the note refers to the probe and to the base, and that keeps neither from a linker's garbage
 * collection. So a retained section refers to both.
 */
#define REC_USDT_(probe, arguments, ...)                                                           \
	__asm__ __volatile__("990: nop\n"                                                          \
			     ".ifndef _.stapsdt.base\n"                                            \
			     ".pushsection .stapsdt.base,\"aG\",%%progbits,.stapsdt.base,comdat\n" \
			     ".weak _.stapsdt.base\n"                                              \
			     ".hidden _.stapsdt.base\n"                                            \
			     "_.stapsdt.base: .space 1\n"                                          \
			     ".size _.stapsdt.base, 1\n"                                           \
			     ".popsection\n"                                                       \
			     ".endif\n"                                                            \
			     ".pushsection .note.stapsdt,\"?\",%%note\n"                           \
			     ".balign 4\n"                                                         \
			     ".4byte 8, 992f - 991f, 3\n"                                          \
			     ".asciz \"stapsdt\"\n"                                                \
			     "991: .8byte 990b, _.stapsdt.base, rec_usdt_semaphore_\n"             \
			     ".asciz \"librec\", \"" probe "\", \"" arguments "\"\n"               \
			     "992: .balign 4\n"                                                    \
			     ".popsection\n"                                                       \
			     ".pushsection .librec.usdt,\"aR?\",%%progbits\n"                      \
			     ".balign 4\n"                                                         \
			     ".4byte 990b - ., _.stapsdt.base - .\n"                               \
			     ".popsection\n"                                                       \
			     :                                                                     \
			     : __VA_ARGS__                                                         \
			     : "memory")
#define REC_ARGUMENT_(value) "r"((uint64_t)(value))

/* Where the arguments are. Tools want a register's "%", which -masm=intel leaves out. */
#ifdef __x86_64__
#define REC_NOTE_(number) "8@{|%%}%" #number
#else
#define REC_NOTE_(number) "8@%" #number
#endif
#define REC_NOTE_1_ REC_NOTE_(0)
#define REC_NOTE_5_ REC_NOTE_1_ " " REC_NOTE_(1) " " REC_NOTE_(2) " " REC_NOTE_(3) " " REC_NOTE_(4)
#define REC_NOTE_8_ REC_NOTE_5_ " " REC_NOTE_(5) " " REC_NOTE_(6) " " REC_NOTE_(7)

/*
 * A span's id is its handle. One that the recorder has not taken gets a handle that the library
 * ignores: it is out of line, and of no span's kind. An address tells the modules' counts apart.
 */
REC_INLINE_ rec_span_t rec_usdt_enter_(rec_span_t span, const char *name, const char *file,
				       unsigned line, const char *function)
{
	if (!REC_ATTACHED_())
		return span;
	if (!span.bits)
		span.bits = (uint64_t)__atomic_add_fetch(&rec_usdt_spans_, 1, __ATOMIC_RELAXED)
				    << 32 |
			    (uint32_t)((uintptr_t)&rec_usdt_spans_ >> 12 << 5) | 0x80000010u;
	REC_USDT_("enter", REC_NOTE_5_, REC_ARGUMENT_(name), REC_ARGUMENT_(file),
		  REC_ARGUMENT_(line), REC_ARGUMENT_(function), REC_ARGUMENT_(span.bits));
	return span;
}

/* These call the macros as they have been so far. */

REC_INLINE_ void rec_usdt_exit_(rec_span_t span)
{
	if (span.bits && REC_ATTACHED_())
		REC_USDT_("exit", REC_NOTE_1_, REC_ARGUMENT_(span.bits));
	span_exit(span);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the cleanup attribute sets the type */
REC_INLINE_ void rec_usdt_scope_exit_(rec_span_t *span)
{
	rec_usdt_exit_(*span);
}

REC_INLINE_ rec_span_t rec_usdt_enter_named_(const char *name, const char *file, unsigned line,
					     const char *function)
{
	return rec_usdt_enter_(span_enter_named(name), name, file, line, function);
}

REC_INLINE_ rec_task_t rec_usdt_begin_(rec_task_t task, const char *name, const char *file,
				       unsigned line, const char *function)
{
	task.span = rec_usdt_enter_(task.span, name, file, line, function);
	return task;
}

REC_INLINE_ rec_task_t rec_usdt_begin_named_(const char *name, const char *file, unsigned line,
					     const char *function)
{
	return rec_usdt_begin_(rec_task_begin_named(name), name, file, line, function);
}

REC_INLINE_ void rec_usdt_suspend_(rec_task_t task)
{
	if (task.span.bits && REC_ATTACHED_())
		REC_USDT_("suspend", REC_NOTE_1_, REC_ARGUMENT_(task.span.bits));
	rec_task_suspend(task);
}

REC_INLINE_ void rec_usdt_resume_(rec_task_t task)
{
	rec_task_resume(task);
	if (task.span.bits && REC_ATTACHED_())
		REC_USDT_("resume", REC_NOTE_1_, REC_ARGUMENT_(task.span.bits));
}

REC_INLINE_ void rec_usdt_end_(rec_task_t task)
{
	if (task.span.bits && REC_ATTACHED_())
		REC_USDT_("exit", REC_NOTE_1_, REC_ARGUMENT_(task.span.bits));
	rec_task_end(task);
}

REC_INLINE_ bool rec_usdt_recording_(void)
{
	return rec_recording() || REC_ATTACHED_();
}

REC_INLINE_ const char *rec_usdt_next_(const char *string)
{
	return string + __builtin_strlen(string) + 1;
}

/* Takes the arguments of rec_mark_(). */
REC_INLINE_ void rec_usdt_mark_(uint64_t *site, const char *where, const char *function,
				unsigned what, rec_span_t span, const struct rec_value *values)
{
	if (REC_ATTACHED_()) {
		const char *file = rec_usdt_next_(where);
		const char *name = rec_usdt_next_(rec_usdt_next_(rec_usdt_next_(file)));
		unsigned line = 0;

		for (const char *digit = where; *digit; digit++)
			line = line * 10 + (unsigned)(*digit - '0');
		REC_USDT_("values", REC_NOTE_8_, REC_ARGUMENT_(name), REC_ARGUMENT_(file),
			  REC_ARGUMENT_(line), REC_ARGUMENT_(function), REC_ARGUMENT_(span.bits),
			  REC_ARGUMENT_(what & 255), REC_ARGUMENT_(values),
			  REC_ARGUMENT_(what >> 16));
	}
#ifndef REC_DISABLE
	rec_mark_(site, where, function, what, span, values);
#endif
}

#undef REC_WANTS_MARK_
#undef REC_WANTS_SPAN_
#undef REC_PUT_MARK_
#ifdef REC_DISABLE
#define REC_SITE_(pointer, level) uint64_t *const pointer = NULL
#define REC_WANTS_MARK_(site) REC_ATTACHED_()
#define REC_WANTS_SPAN_(span) ((span).bits && REC_ATTACHED_())
#else
#define REC_WANTS_MARK_(site) (rec_mark_is_on_(site) || REC_ATTACHED_())
#define REC_WANTS_SPAN_(span) \
	((span).bits & ~(uint64_t)REC_OUT_OF_LINE_ || ((span).bits && REC_ATTACHED_()))
#endif
#define REC_PUT_MARK_ rec_usdt_mark_

#undef span_enter_at
#undef span_enter_remote
#undef span_enter_named
#undef span_exit
#undef SPAN_SCOPE_AT
#undef rec_task_begin
#undef rec_task_begin_named
#undef rec_task_suspend
#undef rec_task_resume
#undef rec_task_end
#undef rec_recording

#define REC_HERE_ __FILE__, __LINE__, __func__
#define REC_USDT_ENTER_(level, span, name) \
	__extension__(                     \
		{ REC_KEEPS_(level) ? rec_usdt_enter_(span, name, REC_HERE_) : REC_NO_SPAN_; })

#define span_enter_at(level, name) REC_USDT_ENTER_(level, REC_ENTER_(level, name), name)
#define span_enter_remote(name, traceparent) \
	REC_USDT_ENTER_(REC_INFO, REC_ENTER_REMOTE_(name, traceparent), name)
#define span_enter_named(name) rec_usdt_enter_named_(name, REC_HERE_)
#define span_exit(...) rec_usdt_exit_(__VA_ARGS__)
#define SPAN_SCOPE_AT(level, name) REC_SCOPE_SPAN_(rec_usdt_scope_exit_, level, name)
#define rec_task_begin(name) rec_usdt_begin_(REC_TASK_BEGIN_(name), name, REC_HERE_)
#define rec_task_begin_named(name) rec_usdt_begin_named_(name, REC_HERE_)
#define rec_task_suspend(...) rec_usdt_suspend_(__VA_ARGS__)
#define rec_task_resume(...) rec_usdt_resume_(__VA_ARGS__)
#define rec_task_end(...) rec_usdt_end_(__VA_ARGS__)
#define rec_recording() rec_usdt_recording_()

#endif
