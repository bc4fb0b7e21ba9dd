// Built several times, with a different name for HELPER.
#include "traced.h"

LEAF(HELPER)

KEPT void plugin_inner(void)
{
	HELPER();
	WORK();
}

// A tail call through the procedure linkage table.
KEPT void plugin_run(void)
{
	plugin_inner();
}
