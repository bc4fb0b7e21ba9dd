#include "read/open.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/errors.h"
#include "base/order.h"
#include "common/base/file.h"
#include "common/output/names.h"
#include "read/debug_info.h"
#include "read/family.h"
#include "read/input.h"
#include "read/load.h"
#include "read/names.h"
#include "read/plans.h"
#include "read/rotated.h"

// Return: NULL if no file can lie beside it, as with a pipe.
static const char *find_home(struct run *run, const char *path)
{
	if (input_is_standard(path) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return NULL;
	g_autofree char *real =
		g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;

	return run_string(run, text_of(real ? real : path));
}

static struct trace *open_root(struct run *run, const char *path, GError **error)
{
	int fd = input_open(path, error);
	struct trace *trace = fd < 0 ? NULL : trace_create(run, input_name(path), fd, error);
	struct stat status;

	if (!trace)
		return NULL;
	trace->root = trace;
	trace->home = find_home(run, path);
	trace->owner = fstat(fd, &status) ? geteuid() : status.st_uid;
	trace->is_excerpt = rotated_is_excerpt(trace);
	trace->is_first = !trace->info.parent;
	return trace;
}

static int by_start(const void *a, const void *b)
{
	const struct process_info *left = &(*(struct trace *const *)a)->info;
	const struct process_info *right = &(*(struct trace *const *)b)->info;

	return compare_u64(left->start_real_ns, right->start_real_ns)
		       ?: compare_u64(left->id, right->id);
}

// Within one boot the monotonic clock is shared, and exact. Across boots only real time is.
static uint64_t start_in_run(const struct trace *trace, const struct trace *first)
{
	if (trace->info.boot.size && text_equal(trace->info.boot, first->info.boot) &&
	    trace->info.start_ns >= first->info.start_ns)
		return trace->info.start_ns - first->info.start_ns;
	return trace->info.start_real_ns - first->info.start_real_ns;
}

static void add_thread(struct run *run, struct trace *trace, struct thread *thread)
{
	thread->index = run->threads->len;
	thread->label = run_string(run, text_of(thread_label(trace, thread->number).text));
	thread->first = trace_time(trace, thread->first);
	g_ptr_array_add(run->threads, thread);
}

static bool comes_before(const struct chunk_ref *chunk, const struct chunk_ref *other)
{
	return chunk->file == other->file ? chunk->offset < other->offset
					  : chunk->file->number < other->file->number;
}

// A recorder forgets its oldest chunks first. A thread's next chunk begins where the forgotten
// one ended, and a thread that is gone altogether had ended before the oldest chunk that is left.
static uint64_t forgotten_until(const struct trace *trace)
{
	const struct chunk_ref *oldest = NULL;
	uint64_t until = 0;
	bool some_are_gone = false;

	EACH_POINTER (const struct thread, thread, trace->threads) {
		if (thread->dropped)
			until = max_u64(until, thread->first);
		some_are_gone |= thread->number > trace->threads->len;
		EACH_ELEMENT (const struct chunk_ref, chunk, thread->chunks)
			if (chunk->steps && (!oldest || comes_before(chunk, oldest)))
				oldest = chunk;
	}
	return some_are_gone && oldest ? max_u64(until, trace_time(trace, oldest->end)) : until;
}

// Converts the times of @trace to the run's, and adds up its totals. Call it again as it grows.
static void place_in_run(struct run *run, struct trace *trace)
{
	uint64_t start = min_u64(start_in_run(trace, run->traces->pdata[0]), 1ull << 62);

	if (!run->logical) {
		trace->start = start;
		trace->time_shift = start - trace->info.start_ns;
		trace->end = trace_time(trace, min_u64(trace->ending.end_ns, 1ull << 62));
	}
	while (trace->changes_placed < trace->changes->len) {
		struct change *change =
			&g_array_index(trace->changes, struct change, trace->changes_placed++);

		change->time = start +
			       (max_u64(change->time, trace->info.start_ns) - trace->info.start_ns);
		if (change->kind == CHANGE_VALUE_COST && change->site)
			((struct site *)change->site)->value_ps =
				(uint32_t)min_u64(change->value, UINT32_MAX);
	}
	run->events -= trace->events;
	run->lost -= trace->lost;
	trace->events = 0;
	trace->lost = trace->ending.lost;
	EACH_POINTER (struct thread, thread, trace->threads) {
		if (!thread->label)
			add_thread(run, trace, thread);
		thread->last = trace_time(trace, thread_recorded_end(thread, thread->chunks->len));
		trace->events += thread->events;
		trace->lost += thread->lost;
		trace->end = max_u64(trace->end, thread->last);
	}
	if (!trace->forgotten_until && (trace->info.keep || trace_file(trace, 0)->number > 1))
		trace->forgotten_until = forgotten_until(trace);
	run->events += trace->events;
	run->lost += trace->lost;
	run->end = max_u64(run->end, trace->end);
}

// A trace that is named twice, or copied, counts once. Snapshots have the id of their process and
// may overlap, so only one of them can be read.
static void adopt_root(struct run *run, struct trace *trace)
{
	struct trace *other = g_hash_table_lookup(run->ids, &trace->info.id);

	if (other && other->info.file && trace->info.file)
		rotated_merge(other, trace);
	if (other && trace->info.keep && other->source->size != trace->source->size)
		run_warn(run,
			 "%s is left out: it and %s are parts of one flight recording; read one at "
			 "a time",
			 trace->path, other->path);
	if (family_adopt(run, trace))
		g_ptr_array_add(run->roots, trace);
}

// A recorder may remove an earlier file after the shell has listed it among others.
static bool has_just_gone(struct run *run, const char *const *path)
{
	if (!rotated_number(*path) || (!path[1] && !run->roots->len) || !access(*path, F_OK))
		return false;
	run_warn(run, "%s is left out, because it is not there", *path);
	return true;
}

// Snapshots come last, so that none takes the place of its trace.
static bool open_traces(struct run *run, const char *const *paths, GError **error)
{
	g_autoptr(GPtrArray) snapshots = g_ptr_array_new();

	for (; *paths; paths++) {
		struct trace *next = open_root(run, *paths, error);

		if (!next && !has_just_gone(run, paths))
			break;
		if (!next)
			g_clear_error(error);
		else if (next->is_snapshot)
			g_ptr_array_add(snapshots, next);
		else
			adopt_root(run, next);
	}
	if (!*paths)
		family_find(run);
	EACH_POINTER (struct trace, snapshot, snapshots)
		adopt_root(run, snapshot);
	return !*paths;
}

static bool assemble(struct run *run, const struct run_options *options, GError **error)
{
	g_ptr_array_sort(run->traces, by_start);

	const struct trace *first = run->traces->pdata[0];

	run->logical = first->info.clock == CLOCK_KIND_LOGICAL;
	run->sched = !run->logical;
	run->origin_real_ns = first->info.start_real_ns;
	for (unsigned i = 0; i < run->traces->len; i++) {
		struct trace *trace = run->traces->pdata[i];

		trace->index = i;
		run->sched &= !!trace->info.sched;
		if ((trace->info.clock == CLOCK_KIND_LOGICAL) != run->logical)
			return set_error(
				error,
				"%s and %s cannot be read together: only one has the logical "
				"clock. Read them one at a time",
				first->path, trace->path);
		trace_load(trace);
		run->followed |= trace->loader != NULL;
		place_in_run(run, trace);
	}
	family_list_absent(run);
	names_assign(run, options);
	return true;
}

static void adopt_newcomers(struct run *run)
{
	unsigned known = run->traces->len, warnings = run->warnings->len;

	family_find(run);
	// A file that cannot be read yet is one that is being created.
	g_ptr_array_set_size(run->warnings, (int)warnings);
	while (known < run->traces->len) {
		const struct trace *trace = run->traces->pdata[known];

		if ((trace->info.clock == CLOCK_KIND_LOGICAL) == run->logical) {
			known++;
			continue;
		}
		run_warn(run, "%s is left out, because it has another kind of clock", trace->path);
		g_hash_table_remove(run->ids, &trace->info.id);
		g_ptr_array_remove_index(run->traces, known);
	}
}

bool run_update(struct run *run)
{
	unsigned known = run->traces->len;
	bool followed = false, renames = false;

	adopt_newcomers(run);
	for (unsigned i = 0; i < run->traces->len; i++) {
		struct trace *trace = run->traces->pdata[i];

		trace->index = i;
		if ((i >= known || trace->loader) && trace_load(trace)) {
			renames |= names_are_due(trace);
			place_in_run(run, trace);
		}
		followed |= trace->loader != NULL;
	}
	family_list_absent(run);
	if (renames)
		names_assign(run, &run->options);
	return followed;
}

// A run keeps a descriptor for each of its processes.
static void allow_many_files(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

struct run *run_open(const char *const *paths, const struct run_options *options, GError **error)
{
	static const struct run_options default_options;
	struct run *run = g_new(struct run, 1);

	*run = (struct run){
		.traces = g_ptr_array_new_with_free_func(trace_destroy),
		.threads = g_ptr_array_new(),
		.names = g_ptr_array_new_with_free_func(g_free),
		.plans = plans_create(),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.nameless = g_ptr_array_new(),
		.strings = g_string_chunk_new(1 << 16),
		.options = options ? *options : default_options,
		.roots = g_ptr_array_new(),
		.absent = g_array_new(false, false, sizeof(struct child_entry)),
		.ids = g_hash_table_new(g_int64_hash, g_int64_equal),
		.files = g_hash_table_new(g_str_hash, g_str_equal),
	};
	allow_many_files();
	if (input_check_paths(paths, error) && open_traces(run, paths, error) &&
	    assemble(run, &run->options, error))
		return run;
	run_close(run);
	return NULL;
}

void run_close(struct run *run)
{
	if (!run)
		return;
	debug_info_release(run);
	g_tree_unref(run->plans);
	g_ptr_array_unref(run->traces);
	g_ptr_array_unref(run->threads);
	g_ptr_array_unref(run->names);
	g_ptr_array_unref(run->warnings);
	g_ptr_array_unref(run->nameless);
	g_ptr_array_unref(run->roots);
	g_array_unref(run->absent);
	g_hash_table_unref(run->ids);
	g_hash_table_unref(run->files);
	g_string_chunk_free(run->strings);
	g_free(run);
}
