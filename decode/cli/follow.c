#include "cli/follow.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/format/block.h"
#include "read/input.h"
#include "render/message.h"

#define ROUND_US 50000
// How many rounds to wait for a trace to appear, and for a new image to take over after exec.
#define START_ROUNDS 40
#define END_ROUNDS 6

static volatile sig_atomic_t stop_asked;
static unsigned idle_rounds;
static bool stopped;

static void ask_to_stop(int number)
{
	stop_asked = number;
}

// The first signal lets the command finish in order. A second one has its usual effect.
static void catch_signal(int number)
{
	struct sigaction action = { .sa_handler = ask_to_stop,
				    .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };

	sigaction(number, &action, NULL);
}

static bool is_yet_to_come(const char *path)
{
	struct stat status;

	return !input_is_standard(path) &&
	       (stat(path, &status) || (S_ISREG(status.st_mode) && !status.st_size));
}

struct query *follow_open(char **paths)
{
	unsigned rounds = 0;

	for (const char *const *path = paths_or_default(paths); *path; path++)
		while (is_yet_to_come(*path) && rounds++ < START_ROUNDS)
			g_usleep(ROUND_US);

	struct query *query = query_open_followed(paths);

	EACH_POINTER (const struct trace, trace, query->run->traces) {
		if (trace->info.keep && trace->state == TRACE_RUNNING)
			fail("%s belongs to a flight recorder (REC_KEEP), which cannot be "
			     "followed; read a snapshot, or record without it",
			     trace->path);
	}
	if (query->run->followed) {
		progress_end();
		catch_signal(SIGINT);
		catch_signal(SIGTERM);
	}
	return query;
}

bool follow_wait(struct query *query)
{
	if (!query->run->followed || stopped || idle_rounds >= END_ROUNDS)
		return false;
	stopped = stop_asked;
	if (!stopped)
		g_usleep(ROUND_US);
	idle_rounds = query_update(query) ? 0 : idle_rounds + 1;
	return true;
}

static bool is_being_recorded(const struct trace *trace)
{
	AUTO_CLOSE int newest = trace->info.file ? open(trace->path, O_RDONLY | O_CLOEXEC) : -1;

	return file_is_locked(trace->source->fd, LOCK_RECORDING) ||
	       (newest >= 0 && file_is_locked(newest, LOCK_RECORDING));
}

bool follow_goes_on(const struct query *query)
{
	EACH_POINTER (const struct trace, trace, query->run->traces)
		if (trace->loader && is_being_recorded(trace))
			return !stop_asked;
	return false;
}
