#include "instrument/agent.h"

#include "base/home.h"
#include "common/plan/request.h"
#include "render/message.h"

char *agent_path(void)
{
	g_autofree char *folder = home_library_folder(AGENT_FILE, NULL);

	if (!folder)
		fail("cannot find " AGENT_FILE ", which belongs beside librec.so; install librec "
		     "again");
	return g_build_filename(folder, AGENT_FILE, NULL);
}

static void append_to(const char *variable, const char *item)
{
	const char *old = g_getenv(variable);
	g_autofree char *list = old && *old ? g_strconcat(old, ":", item, NULL) : g_strdup(item);

	g_setenv(variable, list, true);
}

void agent_preload(const char *planner)
{
	g_autofree char *path = agent_path(), *folder = g_path_get_dirname(path);

	if (strpbrk(folder, ":;$"))
		fail("the loader cannot preload %s, since its path has ':', ';' or '$'; install "
		     "librec elsewhere",
		     path);
	// A space would split the one list, but not the other.
	if (strchr(folder, ' '))
		append_to("LD_LIBRARY_PATH", folder);
	append_to("LD_PRELOAD", strchr(folder, ' ') ? AGENT_FILE : path);
	// Or a descendant that is built with AddressSanitizer would refuse to start.
	append_to("ASAN_OPTIONS", "verify_asan_link_order=0");
	g_setenv(PLANNER_VARIABLE, planner, true);
}
