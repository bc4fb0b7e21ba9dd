// Keeps librec.so loaded once it has been, so that a recording outlasts the plug-in that brought
// it. The linker's -z nodelete would also do that in a namespace of dlmopen(), and there are so few
// of those that the program would soon run out. There, unloading the library ends its recording.
#include <dlfcn.h>
#include <link.h>

#include "common/elf/loader.h"
#include "thread/guard.h"

// The loader lists the caller's namespace, and the program comes first in its own.
static int is_program(struct dl_phdr_info *info, size_t size, void *answer)
{
	(void)size;
	*(bool *)answer = !info->dlpi_name[0];
	return 1;
}

__attribute__((constructor)) static void pin(void)
{
	bool beside_program = false;
	struct image own;
	struct guard guard;

	if (!guard_enter(&guard))
		return;
	dl_iterate_phdr(is_program, &beside_program);
	if (beside_program && loader_find((uintptr_t)pin, &own))
		dlopen(own.name, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
	guard_exit(&guard);
}
