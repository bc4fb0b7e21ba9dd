// Loads ./plug.so again and again, each time at a new address, and prints by how many its mappings
// grew. With -DPLUGIN it is that plug-in.
#ifdef PLUGIN

int entry(int x)
{
	return x + 1;
}
#else
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
static int maps(void)
{
	FILE *f = fopen("/proc/self/maps", "r");
	int n = 0, c;
	while ((c = getc_unlocked(f)) != EOF)
		n += c == '\n';
	fclose(f);
	return n;
}

int main(void)
{
	int before = 0;

	for (int i = 0; i < 1000; i++) {
		void *plugin = dlopen("./plug.so", RTLD_NOW);

		if (!plugin)
			return 1;
		((int (*)(int))dlsym(plugin, "entry"))(i);
		dlclose(plugin);
		// The heap grows into the hole.
		if (mmap(0, 20480, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		    MAP_FAILED)
			return 2;
		before = i == 100 ? maps() : before;
	}
	printf("%d\n", maps() - before);
}
#endif
