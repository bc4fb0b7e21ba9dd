// A library that is instrumented once, and knows nothing of where its spans go.
#define REC_SCOPE "libfoo"
#define REC_SCOPE_VERSION "1.4.2"
#include <librec.h>

void library_call(void)
{
	rec_span_t span = span_enter_at(REC_WARN, "foo_call");

	span_attr(span, "ratio", 0.5);
	span_exit(span);
}
