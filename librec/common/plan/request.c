#include "common/plan/request.h"

#include <unistd.h>

union one_file {
	struct cmsghdr head;
	char room[CMSG_SPACE(sizeof(int))];
};

socklen_t abstract_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	text_copy(address->sun_path + 1, sizeof(address->sun_path) - 1, text_of(name));
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
			   strlen(address->sun_path + 1));
}

bool peer_is_trusted(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == geteuid() || !peer.uid);
}

bool plan_request_send(int connection, const struct plan_request *request, int file)
{
	union one_file control = { .head = { CMSG_LEN(sizeof(file)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { (void *)request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = file < 0 ? 0 : sizeof(control) };

	memcpy(CMSG_DATA(&control.head), &file, sizeof(file));
	return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof(*request);
}

bool plan_request_receive(int connection, struct plan_request *request, int *file)
{
	union one_file control = { 0 };
	struct iovec data = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*file)) };
	ssize_t got = recvmsg(connection, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC);

	*file = -1;
	if (got > 0 && control.head.cmsg_len == CMSG_LEN(sizeof(*file)) &&
	    control.head.cmsg_type == SCM_RIGHTS)
		memcpy(file, CMSG_DATA(&control.head), sizeof(*file));
	request->path[sizeof(request->path) - 1] = '\0';
	return got == sizeof(*request);
}
