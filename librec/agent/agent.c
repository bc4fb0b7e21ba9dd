// librec-agent.so brings librec into a program that was not built with it. It is linked so that the
// loader runs its constructor before any other, when no second thread can exist.
#include <dlfcn.h>

#include "sources/planned/instrument.h"

extern __attribute__((visibility("hidden"))) struct rec_return_stubs_ agent_stubs_;

__attribute__((constructor)) static void begin(int count, char **arguments, char **environment)
{
	(void)count;
	(void)arguments;
	// A program that refers to `_r_debug` has a copy, which the loader does not keep up to
	// date.
	rec_agent_(&(struct rec_agent_){ &agent_stubs_, dlsym(RTLD_NEXT, "_r_debug") },
		   environment);
}
