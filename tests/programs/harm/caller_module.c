// Traced functions jump to caller_wrappers.c. Each call is made thrice, to reach the fast path.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../functions/traced.h"

void *os_symbol(void *handle, const char *name);
void *os_open(const char *name);
const char *os_calling_module(void);
const char *os_call_back(const char *(*callback)(void));
const char *part_module(void);
void part_run(void);

KEPT static void *next(const char *name)
{
	return os_symbol(RTLD_NEXT, name);
}

#ifdef PART
const char *part_module(void)
{
	return os_calling_module();
}

// Only the part itself has this name, so nothing comes next.
void part_run(void)
{
	for (int i = 0; i < 3; i++)
		printf("%d %d %s\n", !next("part_run"), !next("puts"), basename(part_module()));
}
#else
static void *(*volatile opener)(const char *name) = os_open;

KEPT static void *load(const char *name)
{
	return os_open(name);
}

KEPT static void *load_by_pointer(const char *name)
{
	return opener(name);
}

KEPT static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

int main(int argc, char **argv)
{
	char words[][2] = { "b", "a" };

	for (int i = 0; i < 3; i++) {
		if (argc > 1) {
			puts(basename(os_call_back(part_module)));
			continue;
		}
		printf("%d %d %d %s\n", !next("part_run"), !load("libplug.so"),
		       !load_by_pointer("libplug.so"), basename(part_module()));
		part_run();
		qsort(words, 2, sizeof(*words), compare);
	}
	return !argv;
}
#endif
