/*
 * The probes under -DREC_DISABLE, or in a scope that is switched off: arguments are checked, and
 * never evaluated.
 */
#ifndef LIBREC_DISABLED_H
#define LIBREC_DISABLED_H

#pragma GCC system_header

#ifdef __cplusplus
extern "C++" {
template <typename... Types> int rec_ignore_(int, const Types &...);
}
#else
int rec_ignore_(int, ...);
#endif

#define REC_IGNORE_(expression) ((void)(0 && ((void)(expression), 0)))
#define REC_IGNORE_ALL_(...) REC_IGNORE_(rec_ignore_(0, __VA_ARGS__))
#define REC_YIELD_(type, unused)     \
	__extension__({              \
		REC_IGNORE_(unused); \
		REC_NONE_(type);     \
	})

#define REC_ENTER_(level, name) REC_YIELD_(rec_span_t, rec_ignore_(level, "" name ""))
#define REC_ENTER_REMOTE_(name, header) REC_YIELD_(rec_span_t, rec_ignore_(0, "" name "", header))
#define span_exit(...) REC_IGNORE_(span_exit(__VA_ARGS__))
#define SPAN_SCOPE_AT(level, name) REC_IGNORE_ALL_(level, "" name "")

#define REC_MARK_(event, level, name, ...) REC_IGNORE_ALL_(level, "" name "", ##__VA_ARGS__)
#define REC_SPAN_MARK_(event, span, name, ...) REC_IGNORE_ALL_(span, "" name "", __VA_ARGS__)
#define rec_recording() false

#define REC_TASK_BEGIN_(name) REC_YIELD_(rec_task_t, "" name "")
#define rec_task_suspend(...) REC_IGNORE_(rec_task_suspend(__VA_ARGS__))
#define rec_task_resume(...) REC_IGNORE_(rec_task_resume(__VA_ARGS__))
#define rec_task_end(...) REC_IGNORE_(rec_task_end(__VA_ARGS__))
#define rec_link_create() REC_YIELD_(rec_link_t, 0)
#define rec_link(...) REC_IGNORE_(rec_link(__VA_ARGS__))
#define rec_unlink(...) REC_IGNORE_(rec_unlink(__VA_ARGS__))
#define span_traceparent(span, header)                            \
	__extension__({                                           \
		(header)[0] = '\0';                               \
		REC_YIELD_(bool, span_traceparent(span, header)); \
	})

#define span_enter_named(name) REC_YIELD_(rec_span_t, span_enter_named(name))
#define rec_task_begin_named(name) REC_YIELD_(rec_task_t, rec_task_begin_named(name))
#define span_attr_named(...) REC_IGNORE_(span_attr_named(__VA_ARGS__))
#define rec_counter_named(...) REC_IGNORE_(rec_counter_named(__VA_ARGS__))
#define rec_log_named(...) REC_IGNORE_(rec_log_named(__VA_ARGS__))

#ifdef REC_DISABLE
#define rec_start(...) REC_YIELD_(int, rec_start(__VA_ARGS__))
#define rec_set(...) REC_YIELD_(int, rec_set(__VA_ARGS__))
#define rec_flush() REC_YIELD_(int, 0)
#define rec_stop() REC_YIELD_(int, 0)
#define rec_snapshot() REC_YIELD_(int, 0)
#define rec_thread_name(name) REC_IGNORE_(rec_thread_name(name))
#endif

#endif
