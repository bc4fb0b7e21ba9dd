#include "export/collect/checkpoint.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "render/message.h"

#define HEADING "rectrace checkpoint\n"
#define ENDED_WORD "ended"
#define ENDED UINT64_MAX
#define FILE_SIZE_MAX (64 << 20)
#define TIME_MAX (1ull << 62)
// The threads of a running process are not read at one instant, and one may be about to store an
// event whose time it has taken. So the newest events wait for the next export.
#define SETTLE_NS 1000000000

struct checkpoint {
	const char *path;
	const struct run *run;
	const struct period *periods;
	uint64_t *exported; // by trace index: the time since the process began, ENDED, or 0
	unsigned passed;    // periods that are exported whole
};

static bool take_line(struct checkpoint *checkpoint, char *line)
{
	char *space = strchr(line, ' ');
	uint64_t id, time = ENDED;

	if (!space)
		return !*line;
	*space++ = '\0';
	if (!g_ascii_string_to_unsigned(line, 16, 0, UINT64_MAX, &id, NULL) ||
	    (strcmp(space, ENDED_WORD) != 0 &&
	     !g_ascii_string_to_unsigned(space, 10, 0, TIME_MAX, &time, NULL)))
		return false;

	const struct trace *trace = run_find_trace(checkpoint->run, id);

	if (trace)
		checkpoint->exported[trace->index] = time;
	return true;
}

static void load(struct checkpoint *checkpoint)
{
	g_autofree char *text = NULL;
	GError *error = NULL;
	struct stat status;
	size_t size = 0;

	if (stat(checkpoint->path, &status))
		return;

	bool is_ours = S_ISREG(status.st_mode) && status.st_size <= FILE_SIZE_MAX;

	if (is_ours && !g_file_get_contents(checkpoint->path, &text, &size, &error))
		fail("--checkpoint: %s", error->message);
	is_ours = is_ours && (!size || g_str_has_prefix(text, HEADING));

	g_auto(GStrv) lines = g_strsplit(is_ours && size ? text + strlen(HEADING) : "", "\n", -1);

	for (char **line = lines; *line && is_ours; line++)
		is_ours = take_line(checkpoint, *line);
	if (!is_ours)
		fail("--checkpoint: %s is not a checkpoint; name a new file", checkpoint->path);
}

static void narrow(struct period *period, uint64_t exported, struct query *query)
{
	const struct trace *trace = period->trace;
	bool is_unsettled = trace->state == TRACE_RUNNING || trace->state == TRACE_CUT ||
			    trace->ending.kind == ENDING_ROTATED;

	period->resumed = true;
	period->goes_on = is_unsettled || trace->is_snapshot;
	if (is_unsettled)
		period->last -= min_u64(SETTLE_NS, period->last - trace->start);
	if (exported)
		period->start = trace->start + min_u64(exported, TIME_MAX);
	if (exported || period->last == period->start)
		period->first = period->start + (exported || period->goes_on);
	if (exported && period->kept > period->start)
		query_warn(query,
			   "process %" PRIu64 " no longer has all of the %s after the checkpoint; "
			   "export more often, or keep more",
			   trace->info.pid, human_time(period->kept - period->start, false).text);
}

struct checkpoint *checkpoint_open(const char *path, struct query *query,
				   struct intervals *intervals)
{
	struct checkpoint *checkpoint = pool_new(query->pool, struct checkpoint, 1);
	const struct run *run = query->run;
	uint64_t from = run->end;

	*checkpoint = (struct checkpoint){ path, run, intervals->periods,
					   pool_new(query->pool, uint64_t, run->traces->len) };
	load(checkpoint);
	EACH_POINTER (const struct trace, trace, run->traces) {
		struct period *period = &intervals->periods[trace->index];

		narrow(period, checkpoint->exported[trace->index], query);
		// After an attach, a call that is open at the window's start may have no true
		// start.
		if (period->first <= period->last)
			from = min_u64(from, trace->info.attached ? 0 : period->start);
	}
	// --min judges a call by its part in the window.
	query->selection.from = from - min_u64(from, query->selection.min);
	// Better to learn now that it cannot be written, than after sending.
	checkpoint_save(checkpoint);
	return checkpoint;
}

static void note(struct checkpoint *checkpoint, const struct period *period, uint64_t time)
{
	uint64_t *exported = &checkpoint->exported[period->trace->index];

	if (time == period->last && !period->goes_on)
		*exported = ENDED;
	else
		*exported = max_u64(*exported, time - period->trace->start);
}

void checkpoint_advance(struct checkpoint *checkpoint, const struct period *period, uint64_t time)
{
	for (; checkpoint->passed < period->trace->index; checkpoint->passed++)
		note(checkpoint, &checkpoint->periods[checkpoint->passed],
		     checkpoint->periods[checkpoint->passed].last);
	note(checkpoint, period, time);
}

void checkpoint_save(const struct checkpoint *checkpoint)
{
	g_autoptr(GString) text = g_string_new(HEADING);
	GError *error = NULL;

	EACH_POINTER (const struct trace, trace, checkpoint->run->traces) {
		uint64_t time = checkpoint->exported[trace->index];

		g_string_append_printf(text, "%016" PRIx64 " %s\n", trace->info.id,
				       time == ENDED ? ENDED_WORD
						     : human_printf("%" PRIu64, time).text);
	}
	if (!g_file_set_contents(checkpoint->path, text->str, (gssize)text->len, &error))
		fail("--checkpoint: %s", error->message);
}
