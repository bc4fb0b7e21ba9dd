// Under REC_SCHED each thread has an *account* of its time, which it brings up to date by samples.
//
// Time off the processor is wall time less processor time. If the thread has not gone to sleep
// since the last sample, it was runnable throughout. Otherwise that time is *mixed*: only a file of
// /proc says how much of it was a wait for a core, and a probe may open no file. So the library's
// own threads read that, and note the answer in the account: see sched/delays.h.
//
// Account N belongs to the thread that has producer N, and then to the next one. A fork wipes it.
//
// Orderings, sequentially consistent on both sides:
//	account_show:A   account_read:A   `version` is odd while `shown` changes
//	account_time:A   account_since:A  `wall_ns` before `cpu_ns`: a release and an acquire
//	account_post:A   account_take:A   `shown` before the account's bit
//	switches_use:A   switches_drop:A  either the thread sees its buffer gone, or it stays mapped
#pragma once

#include "common/base/futex.h"
#include "recording/recording.h"

#define BRACKETS_KEPT 512

// Of the mixed time from `from` to `to`, between `least` and `most` was a wait for a core.
struct bracket {
	uint64_t from, to, least, most;
};

// What sched/delays.c keeps.
struct delays {
	struct mutex lock; // among the library's threads, for this and for opening `switches`
	uint64_t life, version;
	uint64_t least, most; // of the kernel's total, less `runnable`, as of the last look
	bool is_open;
	int fd;
	_Atomic uint64_t mixed; // as of the last look
	_Atomic uint32_t looks, awaited;
	uint64_t count; // of all brackets so far
	struct bracket brackets[BRACKETS_KEPT];
};

// What sched/switches.c keeps.
struct switches {
	_Atomic uint64_t life; // of the thread that `buffer` is for, or 0
	_Atomic bool in_use;
	struct perf_event_mmap_page *buffer;
	uint64_t left_at; // the thread's: when it was last switched out, or 0
	bool preempted;
};

struct account {
	// The thread's.
	struct sched_totals totals;
	uint64_t slept; // the kernel's count of voluntary switches
	uint64_t tid;
	_Atomic uint64_t wall_ns, cpu_ns; // the two clocks at the last sample

	_Atomic uint64_t version;
	struct {
		_Atomic uint64_t life, tid, wall_ns, switches, runnable, mixed;
	} shown;
	_Atomic uint64_t ended; // the life of the last thread to end

	struct switches switches;
	struct delays delays;
};

// The kernel's counts for one thread.
struct usage {
	uint64_t wall_ns, cpu_ns, slept, switches, faults, major_faults;
};

// These are lock-free.

// Return: NULL if out of memory, or for account_find() if no thread near @index has had one.
struct account *account_get(uint32_t index);
struct account *account_find(uint32_t index);

// In a forked child, before it records. An emulator may not have wiped them.
void accounts_forget(void);

// Context, for these two: the account's thread inside a guard, or any once the recording is closed.
// @life is not 0, and differs from that of every earlier thread and recording.
void account_begin(struct account *account, uint32_t index, uint64_t life, uint64_t tid,
		   struct usage usage);
void account_update(struct account *account, uint32_t index, struct usage usage);

// Has accounts_take_changed() give account @index.
void account_post(uint32_t index);
// Calls @visit for each of the first @count accounts that has been posted since the last call.
void accounts_take_changed(uint32_t count, void (*visit)(struct account *account));

// What has happened between @before and the last update of account @index.
struct ring_sample account_since(const struct account *account, uint32_t index,
				 const struct sched_totals *before);
