// Programs that start and stop recordings, load plug-ins or run with privileges.
#include <dlfcn.h>
#include <semaphore.h>
#include <sys/auxv.h>

#include "support.h"

static sem_t stuck;

static void start(const char *output)
{
	CHECK(!rec_start(
		&(struct rec_options){ .size = sizeof(struct rec_options), .output = output }));
}

// With an argument, the second recording ends in a kill.
static void span_across_restart(char **arguments)
{
	start("first.rtrace");

	rec_span_t across = span_enter("across");

	CHECK(!rec_stop());
	start("second.rtrace");
	SPANS("inside", 1);
	span_exit(across);
	SPANS("after", 1);
	if (arguments[0])
		raise(SIGKILL);
}

static void *record_for_ever(void *unused)
{
	while (!unused)
		SPANS("work", 1);
	return NULL;
}

static void restarts_while_busy(char **arguments)
{
	for (int i = 0; i < 3; i++)
		pthread_detach(start_thread(record_for_ever, NULL));
	for (int i = atoi(arguments[0]); i; i--) {
		start("trace.rtrace");
		SPANS("main", 1);
		CHECK(!rec_stop());
	}
}

static void hang(int number)
{
	(void)number;
	sem_post(&stuck);
	for (;;)
		pause();
}

// The site's word cannot be written, so the library faults while it holds its lock.
static void *fault_in_library(void *unused)
{
	uint64_t *site = mmap(NULL, 8, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	rec_enter_(site, REC_WHERE_("never"), __func__, REC_INFO);
	return unused;
}

static void exit_past_stuck_thread(char **arguments)
{
	(void)arguments;
	SPANS("main", 1);
	sem_init(&stuck, 0, 0);
	handle(SIGSEGV, hang);
	start_thread(fault_in_library, NULL);
	sem_wait(&stuck);
}

static void load(char **arguments)
{
	SPAN_SCOPE("main");

	printf("%s\n", dlopen(arguments[0], RTLD_NOW) ? "loaded" : dlerror());
}

static void privileged(char **arguments)
{
	(void)arguments;
	SPANS("work", 1);
	printf("secure %lu\n", getauxval(AT_SECURE));
}

SCENARIOS(SCENARIO(span_across_restart), SCENARIO(restarts_while_busy),
	  SCENARIO(exit_past_stuck_thread), SCENARIO(load), SCENARIO(privileged))
