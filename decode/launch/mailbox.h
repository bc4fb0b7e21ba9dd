// The asker's side of a running recording's mailbox (common/ringfile/mailbox.h). Failures end the
// program.
#pragma once

#include "common/ringfile/layout.h"

// Finds the ring file of process @pid, and waits for its turn at it.
struct ring_file_header *mailbox_open(int pid);

struct whole_answer {
	struct answer first;
	struct answer_rest rest; // for 0.1.0 too, as far as it can be told
};

// Return: the answer, with every text terminated. It lasts until the next call.
const struct whole_answer *mailbox_ask(struct ring_file_header *header, int pid,
				       const struct request *request);
