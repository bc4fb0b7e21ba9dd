#include "common/plan/request.h"

#include <unistd.h>

union one_file {
	struct cmsghdr head;
	char room[CMSG_SPACE(sizeof(int))];
};

static bool begins_with_any(const char *name, const char *const *starts)
{
	while (*starts && strncmp(name, *starts, strlen(*starts)) != 0)
		starts++;
	return *starts;
}

// The recorder runs on these, and the sanitizers read their callers' return addresses.
enum module_role module_role_of(const char *path)
{
	static const char *const diverted[] = { "libc.so", "ld-linux", NULL };
	static const char *const left_alone[] = {
		"librec.so",  AGENT_FILE,   "liburcu-bp.so", "liburcu-common.so", "libasan.so",
		"liblsan.so", "libtsan.so", "libmsan.so",    "libclang_rt.",      "vgpreload_",
		NULL
	};
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	if (begins_with_any(name, diverted))
		return MODULE_DIVERTED;
	return begins_with_any(name, left_alone) ? MODULE_LEFT_ALONE : MODULE_ORDINARY;
}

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
				  .msg_controllen = file ? CMSG_LEN(sizeof(*file)) : 0 };
	ssize_t got = recvmsg(connection, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC);

	if (file)
		*file = -1;
	if (file && got > 0 && control.head.cmsg_len == CMSG_LEN(sizeof(*file)) &&
	    control.head.cmsg_type == SCM_RIGHTS)
		memcpy(file, CMSG_DATA(&control.head), sizeof(*file));
	request->path[sizeof(request->path) - 1] = '\0';
	request->real_path[sizeof(request->real_path) - 1] = '\0';
	return got == sizeof(*request);
}
