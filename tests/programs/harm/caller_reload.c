// Loads the plug-ins that it is given in turn, which the loader puts at one address.
#include <dlfcn.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);

		((void (*)(void))dlsym(plugin, "part_run"))();
		dlclose(plugin);
	}
	return 0;
}
