#include "sched/account.h"

#include "common/base/sparse.h"

static struct sparse accounts = { .wiped_by_fork = true };
static _Atomic uint64_t changed[RING_MAX / 64];

struct account *account_get(uint32_t index)
{
	return sparse_get(&accounts, index, sizeof(struct account));
}

struct account *account_find(uint32_t index)
{
	return index < RING_MAX ? sparse_find(&accounts, index, sizeof(struct account)) : NULL;
}

void accounts_forget(void)
{
	sparse_deinit(&accounts, sizeof(struct account));
}

void account_post(uint32_t index)
{
	// ORDER(account_post:A), pairs with account_take:A.
	atomic_fetch_or(&changed[index / 64], 1ull << index % 64);
}

void accounts_take_changed(uint32_t count, void (*visit)(struct account *account))
{
	for (uint32_t first = 0; first < count; first += 64) {
		// ORDER(account_take:A), pairs with account_post:A.
		uint64_t bits = atomic_exchange(&changed[first / 64], 0);

		for (; bits; bits &= bits - 1) {
			struct account *account =
				account_find(first + (uint32_t)__builtin_ctzll(bits));

			if (account)
				visit(account);
		}
	}
}

static void show(struct account *account, uint32_t index)
{
	// ORDER(account_show:A), pairs with account_read:A.
	atomic_fetch_add(&account->version, 1);
	account->shown.life = account->totals.life;
	account->shown.tid = account->tid;
	account->shown.wall_ns = account->wall_ns;
	account->shown.switches = account->totals.switches;
	account->shown.runnable = account->totals.runnable;
	account->shown.mixed = account->totals.mixed;
	atomic_fetch_add(&account->version, 1);
	account_post(index);
}

static void take_counts(struct account *account, struct usage usage)
{
	// ORDER(account_time:A), pairs with account_since:A. Both stores.
	atomic_store_explicit(&account->wall_ns, usage.wall_ns, memory_order_relaxed);
	atomic_store_explicit(&account->cpu_ns, usage.cpu_ns, memory_order_release);
	account->slept = usage.slept;
	account->totals.switches = usage.switches;
	account->totals.faults = usage.faults;
	account->totals.major_faults = usage.major_faults;
}

void account_begin(struct account *account, uint32_t index, uint64_t life, uint64_t tid,
		   struct usage usage)
{
	// The mixed time runs on, since the flusher may yet ask about the thread before.
	account->totals = (struct sched_totals){ .life = life, .mixed = account->totals.mixed };
	account->tid = tid;
	account->switches.left_at = 0;
	take_counts(account, usage);
	show(account, index);
}

void account_update(struct account *account, uint32_t index, struct usage usage)
{
	struct sched_totals *totals = &account->totals;
	uint64_t wall = usage.wall_ns - min_u64(usage.wall_ns, account->wall_ns);
	uint64_t off = wall - min_u64(wall, usage.cpu_ns - account->cpu_ns);

	// With no switch, a little is only the time between reading the two clocks. More is that of
	// a hypervisor or of interrupts, which kept the thread from its core as well.
	if (usage.switches == totals->switches && off < SCHED_GAP_NS)
		off = 0;
	totals->cpu += wall - off;
	if (usage.slept == account->slept)
		totals->runnable += off;
	else
		totals->mixed += off;
	take_counts(account, usage);
	if (off)
		show(account, index);
}

struct ring_sample account_since(const struct account *account, uint32_t index,
				 const struct sched_totals *before)
{
	const struct sched_totals *now = &account->totals;

	return (struct ring_sample){ { .cpu = now->cpu - before->cpu,
				       .runnable = now->runnable - before->runnable,
				       .unknown = now->mixed - before->mixed,
				       .switches = now->switches - before->switches,
				       .faults = now->faults - before->faults,
				       .major_faults = now->major_faults - before->major_faults },
				     index,
				     before->mixed };
}
