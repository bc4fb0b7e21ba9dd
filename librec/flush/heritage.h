// A *heritage* lists the frames that are open at a fork, for the flows that the child can run: the
// forking thread's own, and every task. Each enters them in the child's trace at its first record.
#pragma once

#include "flush/consumer.h"

struct heritage {
	struct buffer list;
	bool is_cut; // more are open, from one on whose enter was lost
};

// Context: the flusher's thread, which has emptied the ring.
void heritage_add(struct heritage *heritage, const struct consumer *consumer);
// Context: the child, before its recording opens. The flows keep the memory for good.
void heritage_hand_out(struct heritage *heritage);
