// What the generated programs of tests/combinations share. None of it is traced.
#pragma once

#include <features.h>
#undef __USE_EXTERN_INLINES // or bsearch() would not be a call into libc

#include <librec.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "../functions/traced.h"

#ifdef REC_DISABLE
#define AS_FUNCTION(probe) probe
#else
#define AS_FUNCTION(probe) (probe)
#endif

// The address of a function, which the compiler cannot turn back into a direct call.
#define POINTER(function)                                   \
	({                                                  \
		__typeof__(&(function)) pointer = function; \
		__asm__("" : "+r"(pointer));                \
		pointer;                                    \
	})

// The output tells which functions ran, and every argument and result that they saw.
#define RAN(number) __atomic_fetch_add(&ran, number, __ATOMIC_RELAXED)
#define SEE(value)                                              \
	({                                                      \
		long seen = (long)(value);                      \
		me->seen = me->seen * 31 + (unsigned long)seen; \
	})

#ifdef __cplusplus
template <void (*function)()> struct at_scope_exit {
	UNTRACED ~at_scope_exit()
	{
		function();
	}
};

extern "C" {
#endif

// A thread or a fiber. It is named for the flow that made it: main.2.1 is the first of main.2.
struct flow {
	char name[64];
	unsigned made;
	unsigned long seen;
	sigjmp_buf *guards[256];
	void (*entry)(void);
	pthread_t thread;
	ucontext_t context, home;
	rec_task_t task;
	bool ended;
};

extern __thread struct flow *me;
extern unsigned long ran;
extern int pair[2];

void scenes(void);
int handled_by(void (*handler)(int), int number, int flags);
struct flow *thread_start(void (*entry)(void));
void thread_join(struct flow *thread);
struct flow *fiber_create(void (*entry)(void));
bool fiber_run(struct flow *fiber);
void fiber_yield(void);
bool forked(void);
void churn(void);
void end_by(const char *how);
void end_as_told(void);

#ifdef __cplusplus
}
#endif
