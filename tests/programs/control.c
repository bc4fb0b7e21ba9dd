// Makes the calls that its arguments name, and prints what each returns:
//
//	start	rec_start(NULL)		start=PATH	with that output and the logical clock
//	flush	rec_flush()		stop		rec_stop()
//	+NAME	enter a span		-		exit the innermost one
//	work	a span at a fixed site	$COMMAND	run a shell command
//	bad	start with a bad ring	newer		start with an option of a later librec
#include <librec.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int control(const char *word)
{
	struct {
		struct rec_options known;
		const char *later;
	} options = { .known = { .size = sizeof(options), .clock = "logical" } };

	if (!strcmp(word, "flush"))
		return rec_flush();
	if (!strcmp(word, "stop"))
		return rec_stop();
	if (!strcmp(word, "start"))
		return rec_start(NULL);
	if (!strcmp(word, "bad"))
		options.known.ring = "huge";
	else if (!strcmp(word, "newer"))
		options.later = "on";
	else
		options.known.output = word + strlen("start=");
	return rec_start(&options.known);
}

int main(int argc, char **argv)
{
	rec_span_t open[16] = { 0 };
	size_t depth = 0;

	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];

		if (*word == '+' && depth < 16)
			open[depth++] = span_enter_named(word + 1);
		else if (*word == '-' && depth)
			span_exit(open[--depth]);
		else if (!strcmp(word, "work"))
			span_exit(span_enter("work"));
		else if (*word != '$')
			printf("%d\n", control(word));
		else if (system(word + 1))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
