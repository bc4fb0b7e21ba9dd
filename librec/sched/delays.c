#include "sched/delays.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/base/syscall.h"
#include "sched/switches.h"

// The table has the program's limit, and the trace and its snapshots need descriptors too.
#define KEPT_OPEN_MAX 128
#define PATIENCE_NS 20000000
#define RETRY_NS 200000
// The kernel's total less our own may fall below 0, so both bounds are kept with this added.
#define BIAS (1ull << 62)

static bool may_open;
static _Atomic uint32_t open_count;

struct shown {
	uint64_t version, life, tid, wall_ns, switches, runnable, mixed;
};

struct schedstat {
	uint64_t cpu_ns, waited_ns, arrivals;
};

// Return: false if the thread is changing it, and so will post it again.
static bool read_shown(struct account *account, struct shown *shown)
{
	// ORDER(account_read:A), pairs with account_show:A.
	shown->version = atomic_load(&account->version);
	shown->life = account->shown.life;
	shown->tid = account->shown.tid;
	shown->wall_ns = account->shown.wall_ns;
	shown->switches = account->shown.switches;
	shown->runnable = account->shown.runnable;
	shown->mixed = account->shown.mixed;
	return !(shown->version & 1) && atomic_load(&account->version) == shown->version;
}

static int open_of_thread(uint64_t tid, const char *file)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/task/%" PRIu64 "/%s", tid, file);
	return may_open ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static void close_file(struct delays *delays)
{
	if (!delays->is_open)
		return;
	close(delays->fd);
	delays->is_open = false;
	open_count--;
}

static uint64_t take_number(const char **at)
{
	uint64_t number = 0;

	for (; **at >= '0' && **at <= '9'; ++*at)
		number = number * 10 + (uint64_t)(**at - '0');
	*at += **at == ' ';
	return number;
}

static bool read_schedstat(struct delays *delays, uint64_t tid, struct schedstat *stat)
{
	char text[80] = "";
	const char *at = text;

	if (!delays->is_open) {
		if ((delays->fd = open_of_thread(tid, "schedstat")) < 0)
			return false;
		delays->is_open = true;
		open_count++;
	}

	ssize_t size = pread(delays->fd, text, sizeof(text) - 1, 0);

	if (open_count > KEPT_OPEN_MAX)
		close_file(delays);
	stat->cpu_ns = take_number(&at);
	stat->waited_ns = take_number(&at);
	stat->arrivals = take_number(&at);
	// A kernel that keeps no such counts may give zeroes.
	return size > 0 && stat->arrivals;
}

static uint64_t less(uint64_t a, uint64_t b)
{
	return a - min_u64(a, b);
}

static void close_bracket(struct delays *delays, const struct shown *shown,
			  const struct schedstat *stat)
{
	uint64_t most = BIAS + stat->waited_ns - shown->runnable;
	// If it has been switched in again, the total has waits that came after the sample.
	uint64_t later =
		stat->arrivals <= shown->switches + 1 ? 0 : less(clock_now_ns(), shown->wall_ns);
	uint64_t least = max_u64(most - later, min_u64(delays->least, most));

	if (shown->mixed != delays->mixed)
		delays->brackets[delays->count++ % BRACKETS_KEPT] =
			(struct bracket){ delays->mixed, shown->mixed, less(least, delays->most),
					  less(most, delays->least) };
	delays->least = least;
	delays->most = most;
}

// Context: under the lock.
static void look(struct account *account)
{
	struct delays *delays = &account->delays;
	struct schedstat stat;
	struct shown shown;

	if (!read_shown(account, &shown) || !shown.life)
		return;
	if (shown.life != delays->life) {
		close_file(delays);
		switches_drop(account);
		delays->life = shown.life;
		delays->least = BIAS;
		delays->most = UINT64_MAX;
		if (account->ended != shown.life)
			switches_open(account, shown.life, shown.tid);
	}
	if (account->ended == shown.life) {
		close_file(delays);
		switches_drop(account);
	} else if (shown.version != delays->version && read_schedstat(delays, shown.tid, &stat)) {
		close_bracket(delays, &shown, &stat);
	} else if (shown.mixed != delays->mixed) {
		delays->most = UINT64_MAX;
	}
	delays->version = shown.version;
	// ORDER(delays_tell:A), pairs with delays_await:A. Either the thread sees the look, or is
	// woken.
	atomic_store(&delays->mixed, shown.mixed);
	atomic_fetch_add(&delays->looks, 1);
	if (atomic_load(&delays->awaited))
		futex_wake_all(&delays->looks);
}

static void look_locked(struct account *account)
{
	mutex_lock(&account->delays.lock);
	look(account);
	mutex_unlock(&account->delays.lock);
}

void delays_look(uint32_t count)
{
	accounts_take_changed(count, look_locked);
}

void delays_split(struct ring_sample *stored)
{
	struct sched_sample *sample = &stored->sample;
	struct account *account = account_find((uint32_t)stored->account);
	uint64_t from = stored->mixed_before, to = from + sample->unknown;

	if (!account || from == to)
		return;

	struct delays *delays = &account->delays;

	mutex_lock(&delays->lock);
	if (delays->mixed < to)
		look(account);
	for (uint64_t i = delays->count; i > less(delays->count, BRACKETS_KEPT); i--) {
		const struct bracket *bracket = &delays->brackets[(i - 1) % BRACKETS_KEPT];
		uint64_t within = less(min_u64(to, bracket->to), max_u64(from, bracket->from));
		uint64_t sleeping = less(within, bracket->most);
		uint64_t runnable =
			min_u64(less(bracket->least, bracket->to - bracket->from - within),
				within - sleeping);

		if (bracket->to <= from)
			break;
		sample->sleeping += sleeping;
		sample->runnable += runnable;
		sample->unknown -= sleeping + runnable;
	}
	mutex_unlock(&delays->lock);
}

static bool is_asleep(uint64_t tid)
{
	AUTO_CLOSE int fd = open_of_thread(tid, "stat");
	char text[128] = "";
	const char *at =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	return at && at[1] && (at[2] == 'S' || at[2] == 'D');
}

bool delays_sample_sleeper(uint32_t index, struct ring_sample *stored)
{
	const struct sched_totals *before = recording_last_sample(index);
	struct account *account = account_find(index);
	struct schedstat stat;

	if (!account || !before || !before->life || before->life != account->totals.life ||
	    account->ended == before->life || !is_asleep(account->tid))
		return false;
	mutex_lock(&account->delays.lock);
	look(account);

	// While it is off the processor, the file's processor time is up to date.
	bool known = read_schedstat(&account->delays, account->tid, &stat);

	if (known)
		account_update(
			account, index,
			(struct usage){ clock_now_ns(), max_u64(stat.cpu_ns, account->cpu_ns),
					account->slept + 1,
					max_u64(stat.arrivals, account->totals.switches),
					account->totals.faults, account->totals.major_faults });
	mutex_unlock(&account->delays.lock);
	*stored = account_since(account, index, before);
	return known;
}

// The clock is the one that pthread_getcpuclockid() would give. Return: 0 if it cannot be read.
static uint64_t cpu_ns_of(uint64_t tid)
{
	struct timespec time = { 0 };

	raw_syscall(SYS_clock_gettime, (int)(~(uint32_t)tid << 3 | 6), (long)&time, 0, 0);
	return timespec_ns(time);
}

// The kernel's total lacks a wait for a core that is still going on. Return: whether any such wait
// began during this call.
static bool await_whole_total(uint64_t tid, uint64_t deadline_ns)
{
	static _Atomic uint32_t never_woken;

	for (uint64_t cpu_ns = cpu_ns_of(tid); !is_asleep(tid) && cpu_ns_of(tid) == cpu_ns;) {
		if (!may_open || clock_now_ns() >= deadline_ns)
			return false;
		futex_wait(&never_woken, 0, RETRY_NS);
	}
	return true;
}

bool delays_sample_silent(uint32_t index, struct silence silence, uint64_t deadline_ns,
			  struct sched_sample *sample)
{
	struct account *account = account_find(index);
	struct schedstat stat;
	struct shown shown;

	if (!account)
		return false;

	struct delays *delays = &account->delays;
	bool is_whole = await_whole_total(silence.tid, deadline_ns);
	// ORDER(account_since:A), pairs with account_time:A.
	uint64_t cpu_before = atomic_load(&account->cpu_ns), since = atomic_load(&account->wall_ns);
	uint64_t cpu_ns = cpu_ns_of(silence.tid);
	// What it has done after the silence is left in doubt.
	uint64_t late = less(clock_now_ns(), silence.to_ns), wall = less(silence.to_ns, since);

	// It has gone on, or run a task meanwhile.
	if (since > silence.from_ns + SCHED_GAP_NS || !cpu_ns || !read_shown(account, &shown) ||
	    shown.tid != silence.tid)
		return false;

	uint64_t cpu = less(cpu_ns, cpu_before), off = less(wall, cpu);

	*sample = (struct sched_sample){ .cpu = min_u64(less(cpu, late), wall), .switches = 1 };
	mutex_lock(&delays->lock);
	look(account);
	if (delays->version == shown.version && read_schedstat(delays, shown.tid, &stat)) {
		uint64_t total = BIAS + stat.waited_ns - shown.runnable;

		late = less(clock_now_ns(), silence.to_ns);
		sample->runnable = min_u64(less(less(total, delays->most), late), off);
		sample->sleeping = is_whole ? less(off, less(total, delays->least) + late) : 0;
		sample->switches = less(stat.arrivals, shown.switches) + 1;
	}
	mutex_unlock(&delays->lock);
	sample->unknown = less(wall, sample->cpu + sample->runnable + sample->sleeping);
	return true;
}

void delays_await(struct account *account, struct rings *rings)
{
	struct delays *delays = &account->delays;
	uint64_t start = clock_now_ns();

	// ORDER(delays_await:A), pairs with delays_tell:A.
	atomic_store(&delays->awaited, true);
	for (uint64_t waited = 0; waited < PATIENCE_NS; waited = clock_now_ns() - start) {
		uint32_t looks = atomic_load(&delays->looks);

		if (atomic_load(&delays->mixed) == account->totals.mixed)
			break;
		futex_wake_all(&rings->watch_state);
		futex_wait(&delays->looks, looks, PATIENCE_NS - waited);
	}
	atomic_store(&delays->awaited, false);
}

void delays_start(bool has_own_table)
{
	static pid_t owner;

	if (owner != getpid())
		accounts_forget();
	owner = getpid();
	may_open = has_own_table;
	open_count = 0;
	switches_start(has_own_table);
}

void delays_stop(uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct account *account = account_find(i);

		if (!account)
			continue;
		close_file(&account->delays);
		switches_drop(account);
	}
	switches_stop();
}
