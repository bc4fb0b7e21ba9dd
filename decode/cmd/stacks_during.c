#include "cmd/stacks_during.h"

#include "base/order.h"
#include "model/locks.h"
#include "model/paths.h"
#include "query/span_id.h"
#include "render/labels.h"
#include "render/message.h"

#define STAYS_SHOWN 3
#define THREADS_NAMED 3 // of a crowd
#define SHARE_MIN 100   // less than one part in this many of the time is not worth a line
#define EXACT_DEPTH 64  // recursion is folded below this

// The time that a thread spent in one stack and one state.
struct stay {
	uint32_t path;
	bool suspended;
	const struct name *awaited, *held; // locks, or NULL
	uint64_t time;
};

// Threads that spent the whole span in one and the same stay.
struct crowd {
	struct stay stay; // first, so that a crowd is its own key
	const struct thread *named[THREADS_NAMED];
	uint64_t count;
};

struct survey {
	const struct found_span *span;
	struct paths *paths;
	struct out *out;
	struct json json;
	GHashTable *stays; // of the thread in hand
	GHashTable *crowds;
};

static unsigned stay_hash(const void *stay)
{
	return ((const struct stay *)stay)->path;
}

static int stay_equal(const void *a, const void *b)
{
	const struct stay *left = a, *right = b;

	return left->path == right->path && left->suspended == right->suspended &&
	       left->awaited == right->awaited && left->held == right->held;
}

struct hold {
	uint64_t address;
	const struct name *name;
};

// Where a thread is, as its events go by.
struct tracker {
	struct stay now;
	uint32_t wait_depth;
	GArray *held; // struct hold, the innermost last
};

static void end_newest_hold(GArray *held, uint64_t address)
{
	for (unsigned at = held->len; at--;) {
		if (g_array_index(held, struct hold, at).address == address) {
			g_array_remove_index(held, at);
			return;
		}
	}
}

static void tracker_take(struct tracker *tracker, const struct event *event)
{
	enum mark_kind kind = event->kind == EVENT_MARK ? event->mark.kind : 0;
	GArray *held = tracker->held;
	const struct name *lock = mark_is_about_lock(kind) ? event->mark.site->name : NULL;

	if (kind == MARK_SUSPEND || kind == MARK_RESUME)
		tracker->now.suspended = kind == MARK_SUSPEND;
	if (kind == MARK_LOCK_ACQUIRE ||
	    (event->kind == EVENT_EXIT && event->depth <= tracker->wait_depth))
		tracker->now.awaited = NULL;
	if (kind == MARK_LOCK_WAIT) {
		tracker->now.awaited = lock;
		tracker->wait_depth = event->depth;
	} else if (kind == MARK_LOCK_ACQUIRE) {
		g_array_append_vals(held, &(struct hold){ lock_address(event), lock }, 1);
	} else if (kind == MARK_LOCK_RELEASE) {
		end_newest_hold(held, lock_address(event));
	}
	tracker->now.held = held->len ? g_array_index(held, struct hold, held->len - 1).name : NULL;
}

static void add_stay(struct survey *survey, struct stay key, uint64_t from, uint64_t to)
{
	from = max_u64(from, survey->span->start);
	if (to <= from)
		return;

	struct stay *stay = g_hash_table_lookup(survey->stays, &key);

	if (!stay) {
		stay = g_memdup2(&key, sizeof(key));
		g_hash_table_add(survey->stays, stay);
	}
	stay->time += to - from;
}

// A lock may have been taken before the span began. So the walk starts a
// chunk early. A lock that is older still goes unnamed.
static void survey_thread(struct survey *survey, struct thread *thread)
{
	const struct selection window = { .from = thread_time_ahead_of(thread, survey->span->start),
					  .to = max_u64(survey->span->end, 1) };
	uint64_t end =
		min_u64(survey->span->end, thread->ended ? thread->last : thread->trace->end);
	uint64_t since = max_u64(window.from, thread->first);
	g_autoptr(GArray) held = g_array_new(false, false, sizeof(struct hold));
	struct walk *walk = walk_create(thread, &window);
	struct tracker tracker = { .now.suspended = walk_is_suspended(walk), .held = held };

	for (const struct event *event; (event = walk_next(walk));) {
		struct event after = *event;

		add_stay(survey, tracker.now, since, min_u64(event->time, end));
		since = event->time;
		after.depth -= event->kind == EVENT_EXIT;
		tracker.now.path = paths_locate(survey->paths, &after);
		tracker_take(&tracker, event);
	}
	add_stay(survey, tracker.now, since, end);
	walk_destroy(walk);
}

static int by_time(const void *a, const void *b)
{
	const struct stay *left = a, *right = b;

	if (left->time != right->time)
		return compare_u64(right->time, left->time);
	return compare_u64(left->path, right->path);
}

static void put_lock(struct out *out, const char *state, const struct name *lock)
{
	if (!lock)
		return;
	out_style(out, STYLE_YELLOW);
	out_printf(out, "  (%s ", state);
	out_escaped(out, lock->text, ESCAPE_TERMINAL);
	out_char(out, ')');
	out_style(out, STYLE_PLAIN);
}

static uint64_t whole_time(const struct survey *survey)
{
	return survey->span->end - survey->span->start;
}

static void put_stay(const struct survey *survey, const struct stay *stay)
{
	g_autofree char *path = path_text(survey->paths, stay->path);
	struct out *out = survey->out;

	out_printf(out, "  %5s  %8s  ", human_share(stay->time, whole_time(survey)).text,
		   human_time(stay->time, false).text);
	out_escaped(out, path, ESCAPE_TERMINAL);
	put_lock(out, "waiting for", stay->awaited);
	put_lock(out, "holding", stay->held);
	out_string(out, stay->suspended ? "  (suspended)\n" : "\n");
}

static void put_thread(const struct survey *survey, const struct thread *thread, const GList *stays,
		       bool all)
{
	uint64_t whole = whole_time(survey), rest = 0;
	struct out *out = survey->out;

	out_char(out, '\n');
	put_thread_title(out, thread);
	out_string(out, thread == survey->span->thread ? ", which ran the span\n" : "\n");
	for (unsigned shown = 0; stays; stays = stays->next, shown++) {
		const struct stay *stay = stays->data;

		if (!all && (shown >= STAYS_SHOWN || (shown && stay->time < whole / SHARE_MIN)))
			rest += stay->time;
		else
			put_stay(survey, stay);
	}
	if (rest)
		out_styled(out, STYLE_DIM, "  %5s  %8s  elsewhere\n", human_share(rest, whole).text,
			   human_time(rest, false).text);
}

static void join_crowd(struct survey *survey, const struct thread *thread, const struct stay *stay)
{
	struct crowd *crowd = g_hash_table_lookup(survey->crowds, stay);

	if (!crowd) {
		crowd = g_new0(struct crowd, 1);
		crowd->stay = *stay;
		g_hash_table_add(survey->crowds, crowd);
	}
	if (crowd->count < THREADS_NAMED)
		crowd->named[crowd->count] = thread;
	crowd->count++;
}

// The smallest first: one thread that is stuck says more than hundreds that are parked.
static int by_size(const void *a, const void *b)
{
	const struct crowd *left = a, *right = b;

	if (left->count != right->count)
		return compare_u64(left->count, right->count);
	return compare_u64(left->named[0]->index, right->named[0]->index);
}

static void put_crowds(const struct survey *survey)
{
	g_autoptr(GList) crowds = g_list_sort(g_hash_table_get_keys(survey->crowds), by_size);
	struct out *out = survey->out;

	for (const GList *at = crowds; at; at = at->next) {
		const struct crowd *crowd = at->data;

		out_char(out, '\n');
		if (crowd->count > 1)
			out_printf(out,
				   "%s in one stack throughout: ", human_count(crowd->count).text);
		for (uint64_t i = 0; i < min_u64(crowd->count, THREADS_NAMED); i++) {
			out_string(out, i ? ", " : "");
			put_thread_title(out, crowd->named[i]);
		}
		if (crowd->count > THREADS_NAMED)
			out_printf(out, " and %s more",
				   human_count(crowd->count - THREADS_NAMED).text);
		out_char(out, '\n');
		put_stay(survey, &crowd->stay);
	}
}

static void write_thread(struct survey *survey, const struct thread *thread, const GList *stays)
{
	struct json *json = &survey->json;

	json_open(json, NULL, '{');
	json_string(json, "thread", thread->label);
	json_string(json, "name", thread->name);
	json_open(json, "stacks", '[');
	for (; stays; stays = stays->next) {
		const struct stay *stay = stays->data;

		json_open(json, NULL, '{');
		json_path(json, "path", survey->paths, stay->path);
		json_time(json, "time", stay->time, true);
		json_string(json, "waiting_for", stay->awaited ? stay->awaited->text : NULL);
		json_string(json, "holding", stay->held ? stay->held->text : NULL);
		json_bool(json, "suspended", stay->suspended);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

// Whether the thread ran, inside a span or a lock, for a share of the time that is worth a line.
static bool was_busy(const struct survey *survey, const GList *stays)
{
	uint64_t busy = 0;

	for (; stays; stays = stays->next) {
		const struct stay *stay = stays->data;

		if (stay->awaited || stay->held || (stay->path && !stay->suspended))
			busy += stay->time;
	}
	return busy >= whole_time(survey) / SHARE_MIN;
}

// Return: whether the thread was there, but is left out.
static bool show_thread(struct survey *survey, struct thread *thread, bool as_json, bool all)
{
	g_hash_table_remove_all(survey->stays);
	if (thread->first > survey->span->end ||
	    (thread->ended && thread->last < survey->span->start))
		return false;
	survey_thread(survey, thread);

	g_autoptr(GList) stays = g_list_sort(g_hash_table_get_keys(survey->stays), by_time);

	if (!stays)
		return false;

	const struct stay *longest = stays->data;
	bool in_full = all || thread == survey->span->thread;

	if (as_json)
		write_thread(survey, thread, stays);
	else if (!in_full && !was_busy(survey, stays))
		return true;
	else if (!in_full && longest->time == whole_time(survey))
		join_crowd(survey, thread, longest);
	else
		put_thread(survey, thread, stays, all);
	return false;
}

static void begin_output(struct survey *survey, bool as_json)
{
	const struct found_span *span = survey->span;
	struct human id = span_id_text(span->thread, span->id);
	struct json *json = &survey->json;

	if (as_json) {
		json_open(json, NULL, '{');
		json_span_id(json, span->thread, span->id);
		json_string(json, "name", span->site->name->text);
		json_time(json, "start", span->start, true);
		json_time(json, "total", span->end - span->start, true);
		json_frame_flags(json, span->flags);
		json_open(json, "threads", '[');
		return;
	}
	out_string(survey->out, "during ");
	out_escaped(survey->out, span->site->name->text, ESCAPE_TERMINAL);
	out_printf(survey->out, " %s: %s, from %s into the run", id.text,
		   human_time(span->end - span->start, false).text,
		   human_time(span->start, false).text);
	put_frame_note(survey->out, span->flags);
	out_char(survey->out, '\n');
}

void during_print(struct query *query, const char *id, struct out *out, bool as_json, bool all)
{
	struct run *run = query->run;

	if (run->logical)
		fail("--during needs a time that threads share, and this trace has the logical "
		     "clock; record with REC_CLOCK=auto");

	const struct found_span span = span_id_resolve(run, "--during", id);
	g_autoptr(paths_t) paths = paths_create_empty(EXACT_DEPTH);
	g_autoptr(GHashTable) stays = g_hash_table_new_full(stay_hash, stay_equal, g_free, NULL);
	g_autoptr(GHashTable) crowds = g_hash_table_new_full(stay_hash, stay_equal, g_free, NULL);
	struct survey survey = { &span, paths, out, { out }, stays, crowds };
	uint64_t idle = 0;

	begin_output(&survey, as_json);
	if (query_has_thread(query, span.thread))
		show_thread(&survey, span.thread, as_json, all);
	for (unsigned i = 0; i < run->threads->len; i++) {
		struct thread *thread = run->threads->pdata[i];

		if (thread != span.thread && query_has_thread(query, thread))
			idle += show_thread(&survey, thread, as_json, all);
	}
	put_crowds(&survey);
	if (as_json) {
		json_close(&survey.json, ']');
		json_close(&survey.json, '}');
	} else if (idle) {
		out_printf(
			out,
			"\n%s more, in no span or suspended for over 99%% of the time: see --all\n",
			human_count(idle).text);
	}
}
