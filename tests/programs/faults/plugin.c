#include <librec.h>

__attribute__((constructor)) static void on_load(void)
{
	SPAN_SCOPE("plugin");
}
