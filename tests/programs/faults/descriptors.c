// Programs that take their descriptor table to be their own.
#include <sys/resource.h>
#include <sys/stat.h>

#include "support.h"

#define FILES 256

// The limit makes it possible to use every number there is, and one is left for the recorder.
static void close_all(char **arguments)
{
	struct stat status;

	(void)arguments;
	SPANS("before", 50000);
	rec_flush();
	for (int fd = 3; fd < FILES; fd++)
		close(fd);
	for (int fd = 3; fd < FILES - 1; fd++)
		CHECK(open("mine", O_WRONLY | O_CREAT | O_APPEND, 0600) == fd);
	while (meet_test())
		;
	SPANS("after", 50000);
	CHECK(!rec_flush());
	for (int fd = 3; fd < FILES - 1; fd++)
		CHECK(!fstat(fd, &status) && !status.st_size);
}

// Prints the numbers that it is given, and sees the end of a pipe that was open at the start.
static void numbers(char **arguments)
{
	int ends[2];
	char byte;

	(void)arguments;
	CHECK(!pipe(ends));
	if (getenv("REC_OUTPUT"))
		CHECK(!rec_stop() && !rec_start(NULL));
	SPANS("work", 10);
	CHECK(!close(ends[1]) && !read(ends[0], &byte, 1));
	printf("%d %d %d\n", ends[0], ends[1], dup(0));
	printf("%d\n", dup(0));
}

// Writes to standard streams that were closed before it started.
static void no_streams(char **arguments)
{
	(void)arguments;
	SPANS("work", 10);
	rec_flush();
	for (int fd = 0; fd < 3; fd++)
		CHECK(write(fd, "stray", 5) < 0 && errno == EBADF);
}

SCENARIOS(SCENARIO(close_all), SCENARIO(numbers), SCENARIO(no_streams))
