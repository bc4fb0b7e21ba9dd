#include "attach/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/each.h"
#include "common/output/path.h"
#include "common/plan/request.h"
#include "render/message.h"

#define PATIENCE_SECONDS 10
#define BACKLOG 16

void channel_init(struct channel *channel, const struct process *process)
{
	struct sockaddr_un address;

	*channel = (struct channel){ process, .notes = g_ptr_array_new_with_free_func(g_free) };
	g_snprintf(channel->name, sizeof(channel->name), "librec-attach-%" PRIx64, random_id());

	socklen_t size = abstract_address(&address, channel->name);

	channel->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (channel->socket < 0 || bind(channel->socket, (const struct sockaddr *)&address, size) ||
	    listen(channel->socket, BACKLOG))
		fail("cannot open a socket: %s", g_strerror(errno));
}

void channel_deinit(struct channel *channel)
{
	close(channel->socket);
	g_ptr_array_unref(channel->notes);
}

static void await_input(const struct channel *channel, int patience_seconds)
{
	struct pollfd wanted[] = { { channel->socket, POLLIN },
				   { channel->process->handle, POLLIN } };

	if (poll(wanted, ARRAY_SIZE(wanted), patience_seconds * 1000) <= 0)
		fail("process %d has not answered for %d seconds, and is left as it was; it may be "
		     "stopped, or be stuck in the loader",
		     channel->process->pid, patience_seconds);
	if (!wanted[0].revents)
		fail("process %d has ended", channel->process->pid);
}

static bool is_from(int connection, pid_t pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.pid == pid;
}

void channel_accept(struct channel *channel)
{
	static const struct timeval patience = { PATIENCE_SECONDS };

	for (;;) {
		await_input(channel, PATIENCE_SECONDS);

		int connection = accept4(channel->socket, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0)
			fail("cannot accept a connection: %s", g_strerror(errno));
		if (peer_is_trusted(connection) && is_from(connection, channel->process->pid)) {
			setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience,
				   sizeof(patience));
			close(channel->socket);
			channel->socket = connection;
			return;
		}
		close(connection);
	}
}

// A session that has hung up shows at the next answer that is due.
void channel_send(struct channel *channel, const void *packet, size_t size)
{
	if (send(channel->socket, packet, size, MSG_NOSIGNAL) < 0 && errno != EPIPE &&
	    errno != ECONNRESET)
		fail("cannot reach process %d: %s", channel->process->pid, g_strerror(errno));
}

bool channel_receive(struct channel *channel)
{
	char *text = channel->packet.text;

	memset(&channel->packet, 0, sizeof(channel->packet));
	if (recv(channel->socket, text, sizeof(channel->packet.text) - 1, 0) <= 0)
		return false;
	// A message begins with the library's name.
	if (channel->packet.kind >= ATTACH_KINDS)
		g_ptr_array_add(channel->notes, g_strstrip(g_strdup(text + strcspn(text, " "))));
	return true;
}

void channel_print_notes(struct channel *channel)
{
	EACH_POINTER (const char, note, channel->notes)
		say_always("%s", note);
	g_ptr_array_set_size(channel->notes, 0);
}

_Noreturn static void give_up(struct channel *channel)
{
	GPtrArray *notes = channel->notes;
	g_autofree char *reason =
		notes->len ? g_ptr_array_steal_index(notes, notes->len - 1) : NULL;

	channel_print_notes(channel);
	fail("process %d cannot be recorded: %s", channel->process->pid,
	     reason ? reason : "it has ended, or become another program");
}

enum attach_kind channel_await(struct channel *channel, int patience_seconds)
{
	do {
		await_input(channel, patience_seconds);
		if (!channel_receive(channel))
			give_up(channel);
	} while (channel->packet.kind >= ATTACH_KINDS);
	return (enum attach_kind)channel->packet.kind;
}
