/*
 * What the probes are in every build, in terms of what probe.h or disabled.h defines, and usdt.h
 * may add to. Include <librec.h> instead.
 */
#ifndef LIBREC_BASE_H
#define LIBREC_BASE_H

#pragma GCC system_header

#ifdef __cplusplus
#define REC_INLINE_ static inline __attribute__((always_inline, no_instrument_function, unused))
#define REC_NONE_(type) (type())
#else
#define REC_INLINE_ extern inline __attribute__((always_inline, no_instrument_function, gnu_inline))
#define REC_NONE_(type) ((type){ 0 })
#endif
#define REC_NO_SPAN_ REC_NONE_(rec_span_t)
#define REC_NO_TASK_ REC_NONE_(rec_task_t)

#define REC_STRING2_(x) #x
#define REC_STRING_(x) REC_STRING2_(x)
#define REC_PASTE2_(a, b) a##b
#define REC_PASTE_(a, b) REC_PASTE2_(a, b)

/*
 * One line of x86 assembly, as it is written by default and under -masm=intel. The compiler
 * chooses, in any statement with operands. A line that reads alike in both needs no macro. Use no
 * label 0 or 1 for a jump back: to Intel's syntax, "1b" is a number.
 */
#define REC_X86_(att, intel) "{" att "|" intel "}\n"

#ifdef REC_SCOPE
#define REC_SCOPE_ REC_SCOPE
#else
#define REC_SCOPE_ ""
#endif
#ifdef REC_SCOPE_VERSION
#define REC_VERSION_ REC_SCOPE_VERSION
#else
#define REC_VERSION_ ""
#endif
#ifdef REC_MIN_LEVEL
#define REC_KEEPS_(level) ((level) >= (REC_MIN_LEVEL))
#else
#define REC_KEEPS_(level) 1
#endif

#define REC_WHERE_(name) \
	REC_STRING_(__LINE__) "\0" __FILE__ "\0" REC_SCOPE_ "\0" REC_VERSION_ "\0" name ""
#define REC_IS_LEVEL_(level) ((level) >= REC_TRACE && (level) <= REC_ERROR)

#define REC_SCOPE_SPAN_(on_exit, level, name)                                                      \
	rec_span_t REC_PASTE_(rec_scope_, __COUNTER__) __attribute__((cleanup(on_exit), unused)) = \
		span_enter_at(level, name)

#define span_enter(name) span_enter_at(REC_INFO, name)
#define span_enter_at(level, name) REC_ENTER_(level, name)
#define span_enter_remote(name, traceparent) REC_ENTER_REMOTE_(name, traceparent)
#define SPAN_SCOPE(name) SPAN_SCOPE_AT(REC_INFO, name)
#define rec_task_begin(name) REC_TASK_BEGIN_(name)

#define REC_ADDRESS_(pointer) ((uintptr_t)(pointer))

#define span_attr(span, key, ...) REC_SPAN_MARK_(REC_EVENT_ATTR, span, key, (__VA_ARGS__))
#define span_error(span, ...) REC_SPAN_MARK_(REC_EVENT_ERROR, span, "error", (__VA_ARGS__))
#define span_color(span, ...) \
	REC_SPAN_MARK_(REC_EVENT_COLOR, span, "color", (uint32_t)(__VA_ARGS__))
#define rec_log(level, format, ...) REC_MARK_(REC_EVENT_LOG, level, format, ##__VA_ARGS__)
#define rec_counter(name, ...) REC_MARK_(REC_EVENT_COUNTER, REC_INFO, name, (__VA_ARGS__))
#define rec_frame(name) REC_MARK_(REC_EVENT_FRAME, REC_INFO, name)
#define rec_alloc(pointer, size) \
	REC_MARK_(REC_EVENT_ALLOC, REC_INFO, "memory", REC_ADDRESS_(pointer), (uint64_t)(size))
#define rec_free(pointer) REC_MARK_(REC_EVENT_FREE, REC_INFO, "memory", REC_ADDRESS_(pointer))
#define rec_lock_wait(name, lock) REC_MARK_(REC_EVENT_LOCK_WAIT, REC_INFO, name, REC_ADDRESS_(lock))
#define rec_lock_acquire(name, lock) \
	REC_MARK_(REC_EVENT_LOCK_ACQUIRE, REC_INFO, name, REC_ADDRESS_(lock))
#define rec_lock_release(name, lock) \
	REC_MARK_(REC_EVENT_LOCK_RELEASE, REC_INFO, name, REC_ADDRESS_(lock))

#endif
