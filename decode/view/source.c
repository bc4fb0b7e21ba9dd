#include "view/source.h"

#include "index/store.h"
#include "read/open.h"
#include "render/message.h"

#define WORKERS_MAX 8
// After a look the server rests for so many times as long as it took to open the run. It also rests
// as long as it took to index what was new, up to a limit, or it would fall ever further behind.
#define REST_FACTOR 3
#define REST_LEAST_US 300000
#define REST_FOR_INDEX_MAX_US 1000000
// After an exec, the new image's trace may take a moment to appear.
#define LOOKS_AFTER_END 2

struct sources {
	const char *const *paths;
	struct run_options options;
	GMutex lock; // of `latest`
	struct source *latest;
	GMutex looking; // held while an index is built, and for the rest
	gint64 next_look;
	unsigned looks_left;
	GThread *builder;
	_Atomic bool is_closing;
};

static void source_clear(void *data)
{
	struct source *source = data;

	index_destroy(source->index);
	run_close(source->run);
}

void source_release(struct source *source)
{
	g_atomic_rc_box_release_full(source, source_clear);
}

static bool is_running(const struct run *run)
{
	bool running = false;

	EACH_POINTER (const struct trace, trace, run->traces) {
		// A pipe can be read only once.
		if (!trace->root->home)
			return false;
		running |= trace->state == TRACE_RUNNING;
	}
	return running;
}

static struct source *source_open(struct sources *sources, GError **error)
{
	struct run *run = run_open(sources->paths, &sources->options, error);

	if (!run)
		return NULL;

	struct source *source = g_atomic_rc_box_new0(struct source);

	if (is_running(run))
		sources->looks_left = LOOKS_AFTER_END;
	else if (sources->looks_left)
		sources->looks_left--;
	*source = (struct source){ run, index_create(run), .may_change = sources->looks_left };
	return source;
}

static bool is_closing(void *sources)
{
	// Relaxed: it orders nothing, and only ever turns true.
	return atomic_load_explicit(&((struct sources *)sources)->is_closing, memory_order_relaxed);
}

static void build(struct sources *sources, struct index *index)
{
	index_build(index, MIN(g_get_num_processors(), WORKERS_MAX),
		    (struct canceller){ is_closing, sources });
}

static void *build_first(void *data)
{
	struct sources *sources = data;
	g_autoptr(GMutexLocker) looking G_GNUC_UNUSED = g_mutex_locker_new(&sources->looking);
	struct index *index = sources->latest->index;
	g_autofree char *path = index_kept_path(index, "index");

	build(sources, index);
	if (path && !is_closing(sources))
		index_save(index, path);
	return NULL;
}

struct sources *sources_create(const char *const *paths, struct run_options options)
{
	struct sources *sources = g_new0(struct sources, 1);
	GError *error = NULL;

	sources->paths = paths;
	sources->options = options;
	sources->latest = source_open(sources, &error);
	if (!sources->latest)
		fail("%s", error->message);
	return sources;
}

void sources_start(struct sources *sources)
{
	g_autofree char *path = index_kept_path(sources->latest->index, "index");

	if (!path || !index_load(sources->latest->index, path))
		sources->builder = g_thread_new("index", build_first, sources);
}

void sources_destroy(struct sources *sources)
{
	// Relaxed: see is_closing().
	atomic_store_explicit(&sources->is_closing, true, memory_order_relaxed);
	g_clear_pointer(&sources->builder, g_thread_join);
	source_release(sources->latest);
	g_free(sources);
}

struct source *sources_latest(struct sources *sources)
{
	g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&sources->lock);

	return g_atomic_rc_box_acquire(sources->latest);
}

// Return: how long to rest.
static gint64 look_again(struct sources *sources)
{
	gint64 began = g_get_monotonic_time();
	// A trace that cannot be opened now, say because it was removed, stays as it was last seen.
	struct source *source = source_open(sources, NULL), *earlier = sources->latest;
	gint64 opened = g_get_monotonic_time(), rest = REST_FACTOR * (opened - began);

	if (!source)
		return rest;
	source->serial = earlier->serial + 1;
	index_inherit(source->index, earlier->index);
	build(sources, source->index);
	g_mutex_lock(&sources->lock);
	sources->latest = source;
	g_mutex_unlock(&sources->lock);
	source_release(earlier);
	return rest + MIN(g_get_monotonic_time() - opened, REST_FOR_INDEX_MAX_US);
}

void sources_refresh(struct sources *sources)
{
	if (!g_mutex_trylock(&sources->looking))
		return;
	if (sources->latest->may_change && g_get_monotonic_time() >= sources->next_look &&
	    index_is_complete(sources->latest->index)) {
		gint64 rest = look_again(sources);

		sources->next_look = g_get_monotonic_time() + MAX(rest, REST_LEAST_US);
	}
	g_mutex_unlock(&sources->looking);
}
