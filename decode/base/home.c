#include "base/home.h"

#include <glib.h>

char *home_path(const char *path)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *home = g_path_get_dirname(self ? self : "/");

	return g_canonicalize_filename(path, home);
}
