/* Runs one JavaScript file in Duktape (Debian's duktape-dev) and prints its value. */
#include "duktape.h"
#include <stdio.h>

int main(int argc, char **argv)
{
	static char source[1 << 16];
	FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
	if (!file) {
		fprintf(stderr, "usage: %s SCRIPT.js\n", argv[0]);
		return 2;
	}
	size_t size = fread(source, 1, sizeof source, file);
	fclose(file);

	duk_context *js = duk_create_heap_default();
	int failed = duk_peval_lstring(js, source, size);
	puts(duk_safe_to_string(js, -1));
	duk_destroy_heap(js);
	return failed;
}
