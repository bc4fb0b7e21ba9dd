// Loads, runs and unloads each plug-in that it is given, and prints where it was.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void use(const char *path)
{
	void *plugin = dlopen(path, RTLD_LAZY);

	if (!plugin) {
		puts(dlerror());
		exit(1);
	}
	void (*run)(void) = (void (*)(void))dlsym(plugin, "plugin_run");

	run();
	printf("%p\n", (void *)run);
	dlclose(plugin);
}

static void on_signal(int number)
{
	(void)number;
}

// Then does all that could lead back into the plug-in: a signal, a fork, a wait, the thread's end.
static void *use_and_outlive(void *path)
{
	use(path);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	fflush(stdout);
	if (!fork())
		_exit(0);
	usleep(200000);
	puts(dlopen(path, RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "unloaded");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (getenv("PLUGIN_IN_THREAD"))
		return pthread_create(&thread, NULL, use_and_outlive, argv[1]) ||
		       pthread_join(thread, NULL);
	for (int i = 1; i < argc; i++)
		use(argv[i]);
	return 0;
}
