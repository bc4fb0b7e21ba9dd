#include "thread/self.h"

#include <sys/rseq.h>

static struct rec_lane_ closed_lane;
static struct ring closed_ring;
static uint64_t no_write_pos, no_rseq_cs;

atomic_bool tasks_have_run, functions_have_run;
_Atomic uint64_t fork_count, stop_count;
const struct flow no_flow;
__thread struct self self = { UINTPTR_MAX, .flow = (struct flow *)&no_flow,
			      .rings = { &closed_ring, &closed_ring, &closed_ring } };
__thread struct rec_thread_ rec_thread_ = { &closed_lane, &no_write_pos, &no_rseq_cs };

_Static_assert(sizeof(self) + sizeof(rec_thread_) <= 128, "see self.h");
_Static_assert(offsetof(struct self, view_sp) == SELF_VIEW_SP &&
		       offsetof(struct self, idle_calls) == SELF_IDLE_CALLS &&
		       offsetof(struct self, view) == SELF_VIEW &&
		       offsetof(struct self, writer) == SELF_WRITER &&
		       offsetof(struct self, rings) == SELF_RINGS &&
		       offsetof(struct ring_writer, limit) == WRITER_LIMIT &&
		       offsetof(struct ring, stamp) == RING_STAMP &&
		       offsetof(struct ring, limit) == RING_LIMIT &&
		       offsetof(struct ring, bias) == RING_BIAS &&
		       offsetof(struct ring, stamped) == RING_STAMPED &&
		       offsetof(struct rec_thread_, rseq_cs) == THREAD_RSEQ_CS &&
		       offsetof(struct rec_thread_, skipping) == THREAD_SKIPPING,
	       "see self.h");

void self_aim_probes(void)
{
	struct producer *producer = flow_producer(self.flow);
	const struct subtrees *subtrees = &self.flow->subtrees;

	// A handler that comes in between finds the ring closed, and aims at the same one.
	rec_thread_.lane = &closed_lane;
	self.rings[ROUTE_PLAIN] = self.rings[ROUTE_INSIDE] = &closed_ring;
	self.open_routes = 0;
	self.writer = NULL;
	atomic_signal_fence(memory_order_seq_cst);
	if (!producer || !producer->writer.ring || producer->writer.needs_guard || self.inside ||
	    self.vforking || self.switching)
		return;
	rec_thread_.write_pos = (uint64_t *)&producer->writer.ring->write_pos;
	atomic_signal_fence(memory_order_seq_cst);
	self.writer = &producer->writer;
	// Inside a subtree that hides, a site that shows elsewhere must ask the library.
	if (!subtrees->hides && !(functions_have_run && rec_thread_.skipping))
		self.open_routes = 1 << ROUTE_PLAIN | subtrees->shows << ROUTE_INSIDE;
	if (self.has_rseq && self_has_route(ROUTE_PLAIN)) {
		rec_thread_.lane = &producer->writer.lane;
		self.rings[ROUTE_PLAIN] = producer->writer.ring;
		self.rings[ROUTE_INSIDE] = subtrees->shows ? producer->writer.ring : &closed_ring;
	}
	atomic_signal_fence(memory_order_seq_cst);
}

void self_find_rseq(void)
{
	struct rseq *rseq = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	self.has_rseq = __rseq_size && (int32_t)rseq->cpu_id >= 0;
	if (self.has_rseq)
		rec_thread_.rseq_cs = (void *)&rseq->rseq_cs;
}

enum sample_state sample_get(void)
{
	if (rec_thread_.skipping)
		return SAMPLE_SKIPPED;
	return self.in_sample ? SAMPLE_KEPT : SAMPLE_OUTSIDE;
}

// Inside a sample that is kept, the count of spans to skip waits where inline probes do not see it.
void sample_set(enum sample_state state)
{
	uint64_t skips = self.in_sample ? self_own_flow()->parked_skips : rec_thread_.skips;

	if (state == SAMPLE_KEPT)
		self_own_flow()->parked_skips = skips;
	self.in_sample = state == SAMPLE_KEPT;
	rec_thread_.skips = state == SAMPLE_KEPT ? 0 : skips;
	rec_thread_.skipping = state == SAMPLE_SKIPPED;
}

// Half-way, the thread runs neither flow, so a signal handler's records are counted as lost.
static void switch_to(struct flow *flow)
{
	self.switching = true;
	self_aim_probes();
	self.flow->sample = sample_get();
	self.flow->view = self.view;
	self.flow->view_sp = self.view_sp;
	self.flow = flow;
	sample_set(flow->sample);
	self.view = flow->view;
	self.view_sp = flow->view_sp;
	atomic_signal_fence(memory_order_seq_cst);
	self.switching = false;
	self_aim_probes();
}

void self_enter_task(struct flow *task)
{
	// Relaxed: only a forked child reads it. Stored once, so that threads can share its line.
	if (!atomic_load_explicit(&tasks_have_run, memory_order_relaxed))
		atomic_store_explicit(&tasks_have_run, true, memory_order_relaxed);
	task->outer = self.flow;
	switch_to(task);
}

void self_leave_task(void)
{
	switch_to(self.flow->outer);
}
