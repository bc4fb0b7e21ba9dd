#include "sources/planned/client.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/plan/request.h"

// In case rectrace has been stopped. The largest libraries take it some seconds.
#define PATIENCE_SECONDS 120

static const char *last_planner;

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

static void find_real_path(int file, char path[PATH_MAX])
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", file);

	ssize_t size = readlink(link, path, PATH_MAX - 1);

	path[size < 0 ? 0 : size] = '\0';
}

static const char *ask(const char *planner, const struct image *image, const char *path,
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
	find_real_path(file, request.real_path);
	if (!plan_request_send(connection, &request, file) || file_read_rest(connection, plan))
		return "rectrace gave no plan for it, as when the process runs as another user";
	return NULL;
}

// Only rectrace knows what was chosen. If it is out of reach from the start, the program stands for
// all of its libraries.
const char *client_get_plan(const char *planner, const struct image *image, const char *path,
			    struct buffer *plan)
{
	static bool program_failed;

	last_planner = planner;
	if (module_role_of(path) == MODULE_LEFT_ALONE && !image->is_program)
		return NULL;

	const char *failure = ask(planner, image, path, plan);

	if (image->is_program)
		program_failed = failure;
	if (!failure || image->is_program || !program_failed)
		return failure;
	plan->size = 0;
	return NULL;
}

void client_tell_of_exec(uint32_t error)
{
	AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct plan_request *request = pages_alloc(sizeof(*request));

	if (!request)
		return;
	request->exec_error = error;
	if (connection >= 0 && connect_to(connection, last_planner) &&
	    plan_request_send(connection, request, -1))
		(void)!read(connection, &(char){ 0 }, 1); // until it has been noted
	pages_free(request, sizeof(*request));
}
