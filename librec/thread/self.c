#include "thread/self.h"

#include "recording/recording.h"

static struct rec_lane_ closed_lane;
static uint64_t no_write_pos;
uint64_t no_rseq_cs;

__thread struct self self;
__thread struct rec_thread_ rec_thread_ = { &closed_lane, &no_write_pos, &no_rseq_cs };

void self_aim_probes(void)
{
	struct lane *lane = self.lane;

	// A handler that comes in between finds the lane closed, and aims at the same one.
	rec_thread_.lane = &closed_lane;
	atomic_signal_fence(memory_order_seq_cst);
	if (!lane || !lane->ring || self.inside || self.diverted || self.vforking || self.switching)
		return;
	rec_thread_.write_pos = (uint64_t *)&lane->ring->write_pos;
	atomic_signal_fence(memory_order_seq_cst);
	rec_thread_.lane = &lane->probe;
	atomic_signal_fence(memory_order_seq_cst);
}

void self_divert(bool diverted)
{
	self.diverted = diverted;
	self_aim_probes();
}

void self_reset(void)
{
	self.lane = NULL;
	rec_thread_.write_pos = &no_write_pos;
	self_aim_probes();
}
