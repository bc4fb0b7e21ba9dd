#include "sched/switches.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/base/file.h"

// Buffers are locked memory, which the program may need for itself.
#define BUFFERS_MAX 64

// Open while events are allowed. The kernel takes milliseconds over the first one.
static int first_fd = -1;
static size_t page_size;
static _Atomic uint32_t buffer_count;

static int open_event(uint64_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.context_switch = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};

	return (int)syscall(SYS_perf_event_open, &attr, (pid_t)tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

void switches_start(bool has_own_table)
{
	page_size = (size_t)getpagesize();
	buffer_count = 0;
	// A seccomp filter may kill the process for the attempt.
	first_fd = has_own_table && !prctl(PR_GET_SECCOMP) ? open_event(0) : -1;
}

void switches_stop(void)
{
	if (first_fd >= 0)
		close(first_fd);
	first_fd = -1;
}

void switches_open(struct account *account, uint64_t life, uint64_t tid)
{
	if (first_fd < 0 || buffer_count >= BUFFERS_MAX || prctl(PR_GET_SECCOMP))
		return;

	// The mapping keeps the event alive.
	AUTO_CLOSE int fd = open_event(tid);
	void *buffer =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (buffer == MAP_FAILED)
		return;
	buffer_count++;
	account->switches.buffer = buffer;
	// ORDER(switches_drop:A), pairs with switches_use:A.
	atomic_store(&account->switches.life, life);
}

void switches_drop(struct account *account)
{
	struct switches *switches = &account->switches;

	// ORDER(switches_drop:A), pairs with switches_use:A. Both accesses.
	if (!atomic_exchange(&switches->life, 0) || atomic_load(&switches->in_use))
		return;
	munmap(switches->buffer, 2 * page_size);
	buffer_count--;
}

bool switches_begin(struct account *account)
{
	struct switches *switches = &account->switches;

	// ORDER(switches_use:A), pairs with switches_drop:A. All three accesses.
	if (atomic_load(&switches->life) != account->totals.life)
		return false;
	atomic_store(&switches->in_use, true);
	if (atomic_load(&switches->life) == account->totals.life)
		return true;
	switches_end(account);
	return false;
}

void switches_end(struct account *account)
{
	atomic_store(&account->switches.in_use, false);
}

// Records are multiples of 8 bytes, so no word wraps around.
static const void *word_at(const struct perf_event_mmap_page *buffer, uint64_t pos)
{
	return (const char *)buffer + page_size + pos % page_size;
}

bool switches_next(struct account *account, struct absence *absence)
{
	struct switches *switches = &account->switches;
	struct perf_event_mmap_page *buffer = switches->buffer;
	// ORDER(switches_head:A), pairs with the kernel's store after each record.
	uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = buffer->data_tail;
	bool found = false;

	while (!found && tail < head) {
		const struct perf_event_header *header = word_at(buffer, tail);
		uint64_t time = load_u64(word_at(buffer, tail + sizeof(*header)));
		// Any other record says that some were lost.
		bool is_switch = header->type == PERF_RECORD_SWITCH;
		bool leaves = is_switch && header->misc & PERF_RECORD_MISC_SWITCH_OUT;

		found = is_switch && !leaves && switches->left_at && switches->left_at <= time;
		*absence = (struct absence){ switches->left_at, time, switches->preempted };
		switches->left_at = leaves ? time : 0;
		switches->preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		tail += max_u64(header->size, sizeof(*header));
	}
	// ORDER(switches_tail:A), pairs with the kernel's load before it uses the room again.
	__atomic_store_n(&buffer->data_tail, tail, __ATOMIC_RELEASE);
	return found;
}
