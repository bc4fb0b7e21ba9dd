// Keeping the program's vector registers whole while a hook calls into libc.
#pragma once

// Before any module's own hooks run.
void arch_init(void);

// Calls @work, and puts every vector register back at its full width.
void arch_call_saved(void (*work)(void *), void *argument);
