#include "emit/deferred.h"

#include "thread/self.h"

// A stack pointer this little above another is on the same stack.
#define STACK_NEAR 2048

static void set_deferred_count(struct flow *flow, uint32_t count)
{
	atomic_signal_fence(memory_order_seq_cst);
	flow->deferred_count = count;
	atomic_signal_fence(memory_order_seq_cst);
	self.deferred_sp = flow_deferred_sp(flow);
}

// A signal handler may do the same meanwhile, and only one of the two gets the tail target.
static void drop_last_deferred(struct flow *flow, uint32_t count)
{
	struct function *target = atomic_exchange(&flow->deferred[count - 1].target, NULL);

	set_deferred_count(flow, count - 1);
	if (target)
		target->held_exits--;
}

bool deferred_add(uint32_t site, uintptr_t sp, struct function *target)
{
	struct flow *flow = self.flow;
	uint32_t count = flow->deferred_count;

	// A change of rules can leave exits here whose frames are long gone.
	for (; count && sp - flow->deferred[count - 1].sp < STACK_NEAR; count--)
		drop_last_deferred(flow, count);
	if (count == DEFERRED_MAX)
		return false;
	// Stored twice: a signal handler may use the slot before the count claims it.
	flow->deferred[count] = (struct deferred_exit){ sp, site };
	set_deferred_count(flow, count + 1);
	flow->deferred[count] = (struct deferred_exit){ sp, site, target };
	self.deferred_sp = sp;
	return true;
}

uint32_t deferred_take(uintptr_t sp)
{
	struct flow *flow = self.flow;
	uint32_t count = flow->deferred_count, found = count;

	while (found && flow->deferred[found - 1].sp != sp)
		found--;
	if (!found)
		return 0;

	uint32_t site = flow->deferred[found - 1].site;

	for (; count >= found; count--)
		drop_last_deferred(flow, count);
	return site;
}

void deferred_unwind(uintptr_t low, uintptr_t high)
{
	while (self.flow->deferred_count && self.deferred_sp >= low && self.deferred_sp < high)
		drop_last_deferred(self.flow, self.flow->deferred_count);
}
