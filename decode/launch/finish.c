#include "launch/finish.h"

#include <errno.h>
#include <signal.h>

#include "common/recover/append.h"
#include "launch/gather.h"
#include "read/debug_info.h"
#include "read/open.h"
#include "render/message.h"

struct run *finish_open(const char *const *paths, GError **error)
{
	static const struct run_options options = { .lines = true };
	struct run *run = run_open(paths, &options, error);

	(void)signal(SIGXFSZ, SIG_IGN);
	if (!run || !gather_run(run))
		return run;
	run_close(run);
	return run_open(paths, &options, error);
}

// Return: by index of a root, the entries for its descendants that no trace lists. The library
// cannot list one whose parent had ended, or had no trace.
static struct buffer *list_unlisted(const struct run *run)
{
	struct buffer *entries = g_new0(struct buffer, run->traces->len);
	g_autoptr(GHashTable) listed = g_hash_table_new(g_int64_hash, g_int64_equal);

	EACH_POINTER (const struct trace, trace, run->traces)
		EACH_ELEMENT (struct child_entry, child, trace->children)
			g_hash_table_add(listed, &child->id);
	EACH_POINTER (const struct trace, trace, run->traces)
		if (trace->root != trace && !g_hash_table_contains(listed, &trace->info.id))
			entry_put(&entries[trace->root->index], ENTRY_CHILD,
				  &(struct child_entry){ trace->info.id, trace->info.pid });
	return entries;
}

// Frees @entries.
static int finish_trace(const struct trace *trace, const struct ending *known,
			struct buffer *entries)
{
	// Another user may change what a path in the refuge leads to, so nothing is written there.
	int result = trace->state == TRACE_RUNNING ? RECOVERY_RUNNING : -EPERM;
	size_t own = entries->size;

	debug_info_put(trace, entries);
	if (!trace->in_refuge)
		result = recover_trace(trace->path, known, buffer_text(entries));

	struct text sources = text_slice(buffer_text(entries), own, entries->size - own);

	// Each file of a rotated trace may travel alone. One that cannot be added to is whole
	// anyway.
	for (unsigned i = 0; result >= 0 && result <= RECOVERY_DONE && i + 1 < trace->files->len;
	     i++)
		if (sources.size)
			recover_trace(trace_file(trace, i)->path, NULL, sources);
	buffer_deinit(entries);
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
	g_autofree struct buffer *entries = list_unlisted(run);
	bool written = true;

	for (unsigned i = 0; known && known->children && i < known->children->len; i++)
		entry_put(entries, ENTRY_CHILD,
			  &g_array_index(known->children, struct child_entry, i));
	if (known && known->choice)
		entry_put(entries, ENTRY_PLAN,
			  &(struct plan_entry){ .choice = text_of(known->choice) });
	EACH_POINTER (const struct trace, trace, run->traces) {
		bool is_known = waited_for && trace == waited_for;
		int result = finish_trace(trace, is_known ? &known->ending : NULL,
					  &entries[trace->index]);

		if (result < 0) {
			say_always("warning: cannot finish %s: %s; once that is mended, run "
				   "`rectrace recover`",
				   trace->path, g_strerror(-result));
			written = false;
		} else if (report) {
			report(trace, result);
		}
	}
	return written;
}
