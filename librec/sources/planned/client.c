#include "sources/planned/client.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/plan/request.h"

// In case rectrace has been stopped. The largest libraries take it some seconds.
#define PATIENCE_SECONDS 120

static bool connect_to(int connection, const char *planner)
{
	static const struct timeval patience = { PATIENCE_SECONDS };
	struct sockaddr_un address;
	socklen_t size = abstract_address(&address, planner);

	return !setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) &&
	       !setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) &&
	       !connect(connection, (const struct sockaddr *)&address, size) &&
	       peer_is_trusted(connection);
}

const char *client_get_plan(const char *planner, const struct image *image, const char *path,
			    struct buffer *plan)
{
	// Only one thread at a time loads modules, and this is large for its stack.
	static struct plan_request request;
	AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (connection < 0)
		return "the process could not open a socket to ask rectrace for its plan";
	if (!connect_to(connection, planner))
		return "rectrace had ended when it was loaded, or could not be reached from there";

	AUTO_CLOSE int file = loader_open(image, path);

	request.is_program = image->is_program;
	text_copy(request.path, sizeof(request.path), text_of(path));
	if (!plan_request_send(connection, &request, file) || file_read_rest(connection, plan))
		return "rectrace gave no plan for it, as when the process runs as another user";
	return NULL;
}
