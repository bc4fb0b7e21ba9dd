// What the library knows about the calling thread. Only that thread and its handlers touch it.
#pragma once

#include <librec.h>

#include "common/encode/encoder.h"

struct self {
	struct lane *lane;            // its own or that of `task`; NULL before the first record
	struct task *task;            // the one that it is running, or NULL
	uint64_t number, numbered_in; // its own number, and the recording that gave it
	bool inside;                  // a guard
	bool diverted;                // see self_divert()
	bool vforking;                // this may be the child, running in the parent's memory
	bool switching;               // to or from a task
	bool attached;                // see thread_attach()
	bool named;                   // by rec_thread_name()
	unsigned char exit_rounds;    // rounds of thread-exit destructors seen
	int vfork_parent;
	void *vfork_return;
	struct buffer inherited; // the enters open at the fork that made us, innermost first
	struct overrun unseen;   // what it dropped with no ring to say so in
	char name[THREAD_NAME_MAX];
};

// Initial-exec, since any other model may call malloc at a thread's first access.
extern __thread struct self self __attribute__((tls_model("initial-exec")));

// Takes the place of the kernel's pointer where there are no restartable sequences.
extern uint64_t no_rseq_cs;

// Points the inline probes at this thread's lane, or at a closed one if they must not use it.
void self_aim_probes(void);

// While a thread is diverted its inline probes and hooks all take their slow paths.
void self_divert(bool diverted);

// Forgets the lane, in a forked child.
void self_reset(void);
