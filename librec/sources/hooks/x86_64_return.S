// The library's own return stubs: see code/return_stub.h.
#include "sources/hooks/x86_64_return.inc"

	RETURN_STUBS library_stubs_, 1024
