#include "launch/finish.h"

#include <signal.h>

#include "common/recover/append.h"
#include "read/debug_info.h"
#include "render/message.h"

static int finish_trace(const struct trace *trace, const struct ending *known)
{
	struct buffer entries = { 0 };

	debug_info_put(trace, &entries);

	int result = recover_trace(trace->path, known, buffer_text(&entries));

	buffer_deinit(&entries);
	return result;
}

// A process that calls exec leaves a trace for each image, and only the last saw it end.
static const struct trace *newest_of_process(const struct run *run, uint64_t pid)
{
	for (unsigned i = run->traces->len; i--;) {
		const struct trace *trace = run->traces->pdata[i];

		if (trace->info.pid == pid)
			return trace;
	}
	return NULL;
}

bool finish_run(const struct run *run, const struct known_ending *known,
		void (*report)(const struct trace *trace, int recovery))
{
	const struct trace *waited_for = known ? newest_of_process(run, known->pid) : NULL;
	bool written = true;

	(void)signal(SIGXFSZ, SIG_IGN);
	EACH_POINTER (const struct trace, trace, run->traces) {
		bool is_known = waited_for && trace == waited_for;
		int result = finish_trace(trace, is_known ? &known->ending : NULL);

		if (result < 0) {
			warn_user(
				"cannot finish %s: %s; once that is mended, run `rectrace recover`",
				trace->path, g_strerror(-result));
			written = false;
		} else if (report) {
			report(trace, result);
		}
	}
	return written;
}
