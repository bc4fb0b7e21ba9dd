// The library chooses the clock, so the doctor records a real program and reads the answer there.
#include <glib/gstdio.h>

#include "base/home.h"
#include "base/units.h"
#include "doctor/finding.h"
#include "doctor/helper.h"
#include "read/open.h"
#include "render/labels.h"
#include "render/message.h"
#include "replay/replay.h"

#define PROGRAM "rectrace-trial"
#define COARSE_NS 100
#define COSTLY_PS 100000
// Rounding spreads one step of the clock over this many nanoseconds.
#define JITTER_NS 2
#define LENGTHS_MAX 4096
#define RARE_SHARE 500

// Beside this program: in a build tree, in a prefix that may have moved, or where it was to go.
static char *find_program(void)
{
	static const char *const folders[] = { "doctor", ("../" HELPER_DIR), HELPER_ABSOLUTE_DIR };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		g_autofree char *folder = home_path(folders[i]);
		g_autofree char *path = g_build_filename(folder, PROGRAM, NULL);

		if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
			return g_steal_pointer(&path);
	}
	fail("cannot find " PROGRAM ", which belongs in " HELPER_ABSOLUTE_DIR
	     "; install librec again");
}

// Its rings go in @folder too: a recording sweeps the ring folder that it starts in.
static char **trial_environment(const char *folder, const char *path, enum clock_choice clock)
{
	static const char *const clocks[] = { [CLOCK_CHOICE_AUTO] = "auto",
					      [CLOCK_CHOICE_MONOTONIC] = "monotonic",
					      [CLOCK_CHOICE_LOGICAL] = "logical" };
	char **variables = g_get_environ();

	for (size_t i = 0; i < setting_count; i++)
		variables = g_environ_unsetenv(variables, setting_table[i].variable);
	variables = g_environ_setenv(variables, "REC_OUTPUT", path, true);
	variables = g_environ_setenv(variables, "REC_RING_DIR", folder, true);
	variables = g_environ_setenv(variables, "REC_RING", "1M", true);
	variables = g_environ_setenv(variables, "REC_FULL", "wait", true);
	return g_environ_setenv(variables, "REC_CLOCK", clocks[clock], true);
}

static void remove_folder(const char *folder)
{
	g_autoptr(GDir) list = g_dir_open(folder, 0, NULL);

	for (const char *name; list && (name = g_dir_read_name(list));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		g_unlink(path);
	}
	g_rmdir(folder);
}

static struct run *record_trial(enum clock_choice clock, uint64_t *cost_ps, GError **error)
{
	g_autofree char *program = find_program();
	g_autofree char *folder = g_dir_make_tmp("rectrace-XXXXXX", error);

	if (!folder)
		return NULL;
	g_autofree char *path = g_build_filename(folder, DEFAULT_TRACE, NULL), *printed = NULL;
	g_auto(GStrv) variables = trial_environment(folder, path, clock);
	struct run *run = NULL;
	int status;

	if (g_spawn_sync(NULL, (char *[]){ program, NULL }, variables, G_SPAWN_DEFAULT, NULL, NULL,
			 &printed, NULL, &status, error) &&
	    g_spawn_check_wait_status(status, error)) {
		*cost_ps = g_ascii_strtoull(printed, NULL, 10);
		run = run_open((const char *[]){ path, NULL }, NULL, error);
	}
	remove_folder(folder);
	return run;
}

// Durations cluster at multiples of a coarse clock's step, and form one band under a fine one.
// With one cluster only, the step is @shortest, the least that the clock was seen to move.
static uint64_t find_step(const uint64_t *counts, uint64_t rare, uint64_t shortest)
{
	uint64_t step = shortest, last_peak = UINT64_MAX;

	for (uint64_t length = 0; length < LENGTHS_MAX; length++) {
		uint64_t first = length, peak = length;

		for (; length < LENGTHS_MAX && counts[length] > rare; length++)
			peak = counts[length] > counts[peak] ? length : peak;
		if (length - first > JITTER_NS + 1)
			return 1;
		if (length > first && last_peak != UINT64_MAX)
			step = min_u64(step, peak - last_peak);
		last_peak = length > first ? peak : last_peak;
	}
	return step;
}

static uint64_t measure_step(struct run *run)
{
	const struct selection all = { 0 };
	struct walker walker = { 0 };
	struct replay *replay = replay_create(&walker, run, &all, REPLAY_BY_THREAD);
	uint64_t counts[LENGTHS_MAX] = { 0 }, total = 0, shortest = UINT64_MAX, previous = 0;

	for (const struct event *event; (event = replay_next(replay)); previous = event->time) {
		if (event->time > previous)
			shortest = min_u64(shortest, event->time - previous);
		if (event->kind == EVENT_EXIT && event->time - previous < LENGTHS_MAX &&
		    !strcmp(event_frame(event)->site->symbol, "ramp")) {
			counts[event->time - previous]++;
			total++;
		}
	}
	replay_destroy(replay);
	unpacker_deinit(&walker.unpacker);

	return find_step(counts, total / RARE_SHARE, shortest);
}

static void check_clock(GPtrArray *findings, const struct trace *trace, enum clock_choice choice)
{
	const char *name = clock_name(trace), *reason = trace->info.clock_reason.data;

	if (choice != CLOCK_CHOICE_AUTO)
		findings_add(findings, "clock", "%s, as REC_CLOCK says", name);
	else if (!*reason)
		findings_add(findings, "clock",
			     "%s: the processor's counter has one steady rate, and can be trusted",
			     name);
	else
		finding_advise(findings_add(findings, "clock", "%s, because %s", name, reason),
			       "times are right, but probes cost more. Give a virtual machine an "
			       "invariant counter, and see `dmesg | grep -i clocksource`; or use "
			       "REC_CLOCK=logical");
}

static void check_resolution(GPtrArray *findings, struct run *run)
{
	if (run->logical) {
		findings_add(findings, "resolution", "one tick an event; no clock is read");
		return;
	}
	uint64_t step = measure_step(run);
	struct finding *finding =
		step == UINT64_MAX ? findings_add(findings, "resolution", "the clock did not move")
				   : findings_add(findings, "resolution", "about %s",
						  human_time(step, false).text);

	if (step > COARSE_NS)
		finding_advise(finding, "nesting stays exact, but trust only totals for shorter "
					"spans; REC_CLOCK=monotonic may be finer");
}

void check_recording(GPtrArray *findings, const struct settings *settings)
{
	g_autoptr(GError) error = NULL;
	uint64_t cost_ps = 0;
	struct run *run = record_trial(settings->clock, &cost_ps, &error);

	if (!run) {
		finding_advise(findings_add(findings, "probe", "a trial recording failed: %s",
					    error->message),
			       "set TMPDIR to a writable folder with 2 MiB free");
		return;
	}
	check_clock(findings, run->traces->pdata[0], settings->clock);
	check_resolution(findings, run);

	struct finding *cost = findings_add(findings, "probe", "%.1f ns an event, %.1f ns a span",
					    (double)cost_ps / 1000, (double)cost_ps / 500);

	if (cost_ps > COSTLY_PS)
		finding_advise(cost,
			       "the clock is slow to read here; REC_CLOCK=logical reads none, "
			       "and REC_MUTE=auto drops the hottest functions");
	run_close(run);
}
