// A child unloads ./plug.so inside the library's guard around fork(), and then starts a recording.
// With -DPLUGIN this is that plug-in, and with -DEARLY a library whose fork handler comes first.
#if defined(PLUGIN)

char hole[256 << 20]; // so that nothing else is mapped where its code was

int entry(int x)
{
	return x + 1;
}

int hidden(int x)
{
	return x + hole[x];
}
#elif defined(EARLY)
#include <dlfcn.h>
#include <pthread.h>

void *plugin;

static void unload(void)
{
	dlclose(plugin);
}

__attribute__((constructor)) static void init(void)
{
	pthread_atfork(NULL, NULL, unload);
}
#else
#include <dlfcn.h>

#include "../faults/support.h"

extern void *plugin;

int main(void)
{
	struct rec_options options = { .size = sizeof(options), .output = "child.rtrace" };
	pid_t child;

	CHECK((plugin = dlopen("./plug.so", RTLD_NOW)));
	for (int i = 0; i < 100000; i++)
		((int (*)(int))dlsym(plugin, "hidden"))(i);
	if ((child = fork())) {
		reap(child);
		return 0;
	}
	CHECK(!dlopen("./plug.so", RTLD_NOW | RTLD_NOLOAD));
	SPANS("before", 1);
	rec_stop();
	unsetenv("REC_OUTPUT");
	CHECK(!rec_start(&options) && (plugin = dlopen("./plug.so", RTLD_NOW)));
	((int (*)(int))dlsym(plugin, "entry"))(0);
	return rec_stop();
}
#endif
