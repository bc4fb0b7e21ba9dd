// Where perf events are allowed, the kernel lists each switch of a thread in a small buffer. One of
// the library's threads opens and maps that, and the thread itself empties it at each sample. No
// figure depends on it: it only places the switches on the timeline.
#pragma once

#include "sched/account.h"

// A stretch off the processor, by CLOCK_MONOTONIC.
struct absence {
	uint64_t from_ns, to_ns;
	bool preempted;
};

// Context: the library's own threads, under the account's lock while several of them run.
void switches_start(bool has_own_table);
void switches_stop(void);
void switches_open(struct account *account, uint64_t life, uint64_t tid);
void switches_drop(struct account *account);

// Context: the account's thread, inside a guard. Call the other two only if the first gives true.
bool switches_begin(struct account *account);
bool switches_next(struct account *account, struct absence *absence);
void switches_end(struct account *account);
