// Keeping the program's vector registers whole while a hook calls into libc.
#pragma once

// Before any module's own hooks run.
void arch_init(void);

// Calls @work, and puts every vector register back at its full width. That takes more room
// than a small signal stack has, so from one of those @work runs on a stack of its own.
void arch_call_saved(void (*work)(void *), void *argument);
