// The stubs for the return addresses in modules that were not rebuilt: see code/return_stub.h.
#include "sources/hooks/x86_64_return.inc"

	RETURN_STUBS agent_stubs_, 32768
