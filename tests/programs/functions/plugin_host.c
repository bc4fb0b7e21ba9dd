// Loads, runs and unloads each plug-in that it is given, and prints where it was.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_LAZY);

		if (!plugin) {
			puts(dlerror());
			return 1;
		}
		void (*run)(void) = (void (*)(void))dlsym(plugin, "plugin_run");

		run();
		printf("%p\n", (void *)run);
		dlclose(plugin);
	}
	return 0;
}
