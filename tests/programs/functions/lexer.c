#include "traced.h"

LEAF(helper)

KEPT void lex(void)
{
	helper();
	WORK();
}
