// Loads ./plug.so into a new namespace and unloads it, 40 times. With -DPLUGIN it is that plug-in.
#ifdef PLUGIN

int entry(int x)
{
	return x;
}
#else
#include <dlfcn.h>
#include <stdio.h>

int main(void)
{
	for (int i = 0; i < 40; i++) {
		void *h = dlmopen(LM_ID_NEWLM, "./plug.so", RTLD_NOW);
		if (!h)
			return puts(dlerror()), 1;
		printf("%d\n", ((int (*)(int))dlsym(h, "entry"))(i));
		dlclose(h);
	}
	return 0;
}
#endif
