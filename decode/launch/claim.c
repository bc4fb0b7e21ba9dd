#include "launch/claim.h"

#include <errno.h>
#include <unistd.h>

#include "render/message.h"

void claim_init(struct output_path *target, const struct settings *settings, int pid)
{
	const char *output = settings->output;
	char message[PROBLEM_MAX];
	int error = output_path_init(target, output, pid);

	if (error)
		fail("cannot write %s: %s", output, g_strerror(-error));
	if (settings->rotate_size && !output_path_can_rotate(target, message))
		fail("%s", message);
	g_autofree char *folder = g_path_get_dirname(target->path);

	if (access(folder, W_OK | X_OK))
		fail("cannot write %s: %s; name another path with -o", target->path,
		     g_strerror(errno));
}

bool claim_make_way(const struct output_path *target, const struct settings *settings)
{
	char message[PROBLEM_MAX] = "";
	bool was_taken = g_file_test(target->path, G_FILE_TEST_IS_REGULAR);

	if (output_path_clear(target, settings, message))
		fail("%s", message);
	if (*message)
		say("%s", message);
	return was_taken && !*message;
}

const char *claim_short_path(const struct output_path *target)
{
	const char *path = target->path;
	g_autofree char *here = getcwd(NULL, 0);
	size_t size = here ? strlen(here) : 0;

	if (size && !strncmp(path, here, size) && path[size] == '/' && path[size + 1] != '-')
		path += size + 1;
	return g_str_has_prefix(path, "./") && path[2] != '-' ? path + 2 : path;
}
