// rectrace's end of the socket to a session: see common/attach/protocol.h.
#pragma once

#include "attach/process.h"
#include "common/attach/protocol.h"

struct channel {
	const struct process *process;
	char name[ATTACH_NAME_MAX];
	int socket;       // listens, until channel_accept()
	GPtrArray *notes; // the library's messages that have not been printed
	union {
		uint64_t kind;
		struct attach_ready ready;
		struct attach_store store;
		char text[1024];
	} packet; // the last one that came
};

void channel_init(struct channel *channel, const struct process *process);
void channel_deinit(struct channel *channel);
// Waits for the process to connect.
void channel_accept(struct channel *channel);

void channel_send(struct channel *channel, const void *packet, size_t size);
// Takes one packet. A message goes among the `notes`. Return: false if the session has hung up.
bool channel_receive(struct channel *channel);
// The kind of the next packet that is no message. Fails if the session hangs up, or takes longer.
enum attach_kind channel_await(struct channel *channel, int patience_seconds);
void channel_print_notes(struct channel *channel);
