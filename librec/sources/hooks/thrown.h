// Names the exception that unwinds a thread's spans.
#pragma once

#include <stdint.h>

/**
 * thrown_name() - Give the spans that @landing is about to end the type of @exception.
 * @exception: a struct _Unwind_Exception. Nothing is named unless it is one of C++.
 * Context: the thread itself, outside a guard. A new type takes a lock.
 */
void thrown_name(const void *exception, uint64_t landing);
