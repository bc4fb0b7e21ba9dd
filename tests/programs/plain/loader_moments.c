// Loads and unloads at awkward moments. It takes letters for commands.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

void __libc_free(void *block); // NOLINT(bugprone-reserved-identifier)

static void *plugin;
static void (*volatile on_free)(void);

static void (*find(void *module, const char *name))(void)
{
	return (void (*)(void))dlsym(module, name);
}

// The loader calls it in the middle of unloading.
void free(void *block)
{
	if (on_free)
		on_free();
	__libc_free(block);
}

static void call_while_unloading(void)
{
	void (*call)(void) = find(dlopen("./caller.so", RTLD_NOW), "call");

	on_free = call;
	dlclose(plugin);
	on_free = NULL;
	find(dlopen("./caller.so", RTLD_NOW), "call_later")();
}

static void swap_plugin(void)
{
	dlclose(plugin);
	plugin = dlopen("./second.so", RTLD_NOW);
}

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_atfork(NULL, swap_plugin, NULL);
	plugin = dlopen("./first.so", RTLD_NOW);
	dprintf(1, "ready\n");
	for (int letter; (letter = getchar()) != EOF; dprintf(1, "done\n")) {
		if (letter == 'f' && !fork())
			_exit(0);
		if (letter == 'r')
			find(plugin, "plugin_run")();
		if (letter == 'l')
			find(dlopen("./third.so", RTLD_NOW), "plugin_run")();
		if (letter == 'u')
			call_while_unloading();
		// As a server does that sets its title, this hides the environment from /proc.
		for (char **each = environ; letter == 't' && *each; each++)
			memset(*each, 'x', strlen(*each));
		if (letter == 's')
			((int (*)(void))dlsym(RTLD_DEFAULT, "rec_stop"))();
	}
	return 0;
}
