// Records what a script says. The script is a file of steps, each followed by a zero byte:
//
//	+NAME		enter a span		-	exit the innermost one
//	^		exit the one around it	!	exit the last exited one again
//	{NAME		run the steps up to }	}	in a new thread, and wait for it
//	sMICROSECONDS	sleep			kSIGNAL	raise a signal
//	xSTATUS		exit			p	print the pid, then wait for a signal
#include <librec.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEPTH_MAX 200000

static FILE *script;
static rec_span_t spans[DEPTH_MAX];
static size_t depth;

static void *run_steps(void *thread_name)
{
	char *step = NULL;
	size_t room = 0;
	pthread_t thread;

	if (thread_name)
		rec_thread_name(thread_name);
	while (getdelim(&step, &room, '\0', script) > 0 && *step != '}') {
		int number = (int)strtol(step + 1, NULL, 10);

		switch (*step) {
		case '+':
			spans[depth++] = span_enter_named(step + 1);
			break;
		case '^':
			depth -= 2;
			span_exit(spans[depth]);
			break;
		case '-':
			span_exit(spans[--depth]);
			break;
		case '!':
			span_exit(spans[depth]);
			break;
		case '{':
			if (pthread_create(&thread, NULL, run_steps, step + 1) ||
			    pthread_join(thread, NULL))
				abort();
			break;
		case 's':
			usleep((useconds_t)number);
			break;
		case 'k':
			(void)raise(number);
			break;
		case 'x':
			exit(number);
		case 'p':
			dprintf(STDOUT_FILENO, "%d\n", getpid());
			pause();
			break;
		default:
			abort();
		}
	}
	free(step);
	return NULL;
}

int main(int argc, char **argv)
{
	script = argc == 2 ? fopen(argv[1], "r") : NULL;
	if (!script)
		return EXIT_FAILURE;
	run_steps(NULL);
	return fclose(script) ? EXIT_FAILURE : EXIT_SUCCESS;
}
