// libdebuginfod is loaded on demand: it brings libcurl and its dozens of libraries, which would
// slow down the start of every command.
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

struct functions {
	void *(*begin)(void);
	int (*find_debuginfo)(void *client, const char *build_id, int size, char **path);
	void (*end)(void *client);
};

bool debuginfod_is_set_up(void)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

static bool load(struct functions *functions)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (!library)
		return false;
	*(void **)&functions->begin = dlsym(library, "debuginfod_begin");
	*(void **)&functions->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
	*(void **)&functions->end = dlsym(library, "debuginfod_end");
	return functions->begin && functions->find_debuginfo && functions->end;
}

int debuginfod_fetch(const char *build_id, char **path)
{
	struct functions functions;

	if (!load(&functions))
		return -ELIBACC;

	void *client = functions.begin();

	if (!client)
		return -ENOMEM;

	// A size of 0 stands for hexadecimal.
	int fd = functions.find_debuginfo(client, build_id, 0, path);

	functions.end(client);
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

const char *debuginfod_explain(int error)
{
	if (error == -ELIBACC)
		return LIBRARY " is not installed";
	return error == -ENOENT ? "not found" : g_strerror(-error);
}
