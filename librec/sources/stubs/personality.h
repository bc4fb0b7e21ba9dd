// The unwinder asks a frame's personality routine whether the frame has a handler or clean-up to
// run. The linker's --wrap sends that question here, so that the trace says where control lands.
// Each routine has its own object file, which is linked only into modules that use it.
#pragma once

#include <unwind.h>

#include "sources/hooks/abi.h"

// At a call it is a multiple of 16. Above a return stub, libgcc takes it to be one word higher.
#define STACK_POINTER(context) (_Unwind_GetCFA(context) & ~(uintptr_t)15)

#define PERSONALITY(name)                                                                        \
	_Unwind_Reason_Code name(int version, _Unwind_Action actions,                            \
				 _Unwind_Exception_Class kind, struct _Unwind_Exception *thrown, \
				 struct _Unwind_Context *context)

#define WRAP_PERSONALITY(name)                                                    \
	PERSONALITY(__real_##name);                                               \
	PERSONALITY(__wrap_##name);                                               \
	PERSONALITY(__wrap_##name)                                                \
	{                                                                         \
		_Unwind_Reason_Code answer =                                      \
			__real_##name(version, actions, kind, thrown, context);   \
                                                                                  \
		if (answer == _URC_INSTALL_CONTEXT)                               \
			rec_land_thrown_(STACK_POINTER(context),                  \
					 actions &_UA_FORCE_UNWIND ? 0 : thrown); \
		return answer;                                                    \
	}
