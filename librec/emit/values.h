// Records the arguments and results of a call as attributes: see common/plan/capture.h.
// Context: as in emit/call.h. The program's vector registers must be live, and they stay.
#pragma once

#include "code/loads.h"

// One call of a function, as the attributes' marks name it.
struct call_values {
	const struct loads *loads;
	uint32_t site;
	uintptr_t sp;
};

// @registers are the general ones, by number. With NULL, no value is known.
void values_record(const struct call_values *call, const uint64_t *registers);
// Records @remark in place of each value.
void values_remark(const struct call_values *call, const char *remark);

// The call has jumped to other code, whose result is its own, and a return stub will report that.
void values_await(const struct call_values *call);
// Code has returned to a stub, from the frame at @sp.
void values_return(uintptr_t sp, const uint64_t *registers);
