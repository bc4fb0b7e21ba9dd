// A small call tree to filter. Its lexer is in another file, with a static of the same name.
#include <librec.h>
#include <setjmp.h>

#include "traced.h"

void lex(void);

static jmp_buf failure;

LEAF(helper)
LEAF(mark)

KEPT static void collect(void)
{
	SPAN_SCOPE("sweep");
	mark();
}

KEPT static void gc(void)
{
	collect();
}

KEPT static void parse_expr(void)
{
	lex();
	gc();
	WORK();
}

KEPT static void parse(void)
{
	helper();
	parse_expr();
}

KEPT static void check(volatile int fails)
{
	if (fails)
		longjmp(failure, 1);
}

KEPT static void emit(void)
{
	rec_span_t span = span_enter("write");

	helper();
	span_exit(span);
	gc();
	WORK();
}

int main(void)
{
	parse();
	if (!setjmp(failure))
		check(1);
	emit();
	WORK();
	return 0;
}
