/* What <librec.h> becomes under -DREC_DISABLE: arguments are checked, and never evaluated. */
#ifndef LIBREC_DISABLED_H
#define LIBREC_DISABLED_H

#pragma GCC system_header

#define REC_IGNORE_(expression) ((void)(0 && ((void)(expression), 0)))
#define REC_YIELD_(type, value, unused)  \
	__extension__({                  \
		type rec_value_ = value; \
		REC_IGNORE_(unused);     \
		rec_value_;              \
	})
#define REC_NO_SPAN_(unused) REC_YIELD_(rec_span_t, { 0 }, unused)

#define rec_start(...) REC_YIELD_(int, 0, rec_start(__VA_ARGS__))
#define rec_flush() REC_YIELD_(int, 0, 0)
#define rec_stop() REC_YIELD_(int, 0, 0)
#define rec_thread_name(name) REC_IGNORE_(rec_thread_name(name))
#define span_enter(name) REC_NO_SPAN_("" name "")
#define span_enter_named(name) REC_NO_SPAN_(span_enter_named(name))
#define span_exit(...) REC_IGNORE_(span_exit(__VA_ARGS__))
#define SPAN_SCOPE(name) REC_IGNORE_("" name "")

#endif
