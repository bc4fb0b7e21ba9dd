// The stubs for the return addresses in this module: see code/return_stub.h.
#include "sources/hooks/x86_64_return.inc"

	RETURN_STUBS rec_return_stubs_, 4096
