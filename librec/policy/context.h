// What work inherits from the span that it was handed off in: its W3C trace, and sampling's choice.
// Remote spans and links each set a context until they end.
// Context: the thread itself and its signal handlers. No system call.
#pragma once

#include "thread/self.h"

struct context context_get(void);

// Needs a flow. Sets @context until context_pop(@owner). That ignores an owner that it does not
// know.
void context_push(uint64_t owner, struct context context);
void context_pop(uint64_t owner);
