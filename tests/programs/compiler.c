// A fixed tree of six spans.
#include <librec.h>

static void parse_function(int with_expression)
{
	SPAN_SCOPE("parse_function");

	if (with_expression)
		span_exit(span_enter("parse_expr"));
}

int main(void)
{
	SPAN_SCOPE("main");
	rec_span_t span = span_enter("parse_module");

	parse_function(1);
	parse_function(0);
	span_exit(span);
	span_exit(span_enter("codegen"));
	return 0;
}
