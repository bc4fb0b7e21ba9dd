// Keeps librec.so loaded once it has been, so that a recording outlasts the plug-in that brought
// it. The linker's -z nodelete would also do that in a namespace of dlmopen(), and there are so few
// of those that the program would soon run out. There, unloading the library ends its recording.
#include <dlfcn.h>

#include "common/elf/loader.h"
#include "thread/guard.h"

__attribute__((constructor)) static void pin(void)
{
	struct image own;
	struct guard guard;

	if (!guard_enter(&guard))
		return;
	if (loader_is_beside_program() && loader_find((uintptr_t)pin, &own))
		dlopen(own.name, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
	guard_exit(&guard);
}
