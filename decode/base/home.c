#include "base/home.h"

#include <glib.h>

#include "base/layout.h"

char *home_path(const char *path)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *home = g_path_get_dirname(self ? self : "/");

	return g_canonicalize_filename(path, home);
}

// Beside this program: in a build tree, in a prefix that may have moved, or where it was to go.
char *home_library_folder(const char *name, char **include)
{
	static const char *const layouts[][2] = {
		{ "../librec", LAYOUT_SOURCE_INCLUDE },
		{ "../" LAYOUT_LIB, "../" LAYOUT_INCLUDE },
		{ LAYOUT_ABSOLUTE_LIB, LAYOUT_ABSOLUTE_INCLUDE },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		g_autofree char *folder = home_path(layouts[i][0]);
		g_autofree char *file = g_build_filename(folder, name, NULL);

		if (!g_file_test(file, G_FILE_TEST_EXISTS))
			continue;
		if (include)
			*include = home_path(layouts[i][1]);
		return g_steal_pointer(&folder);
	}
	return NULL;
}
