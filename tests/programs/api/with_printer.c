// Installs the printing back end in whatever it is linked with.
#include <stdlib.h>

#include "printer.h"

__attribute__((constructor)) static void install(void)
{
	struct rec_options options = { .size = sizeof(options), .backend = &printer };

	if (rec_start(&options))
		abort();
}
