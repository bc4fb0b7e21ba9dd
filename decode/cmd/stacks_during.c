#include "cmd/stacks_during.h"

#include "base/order.h"
#include "model/stacks.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/results.h"
#include "render/split.h"

#define STATES_SHOWN 3
#define ENTRIES_SHOWN \
	8 // of threads that moved, of those among them that held a lock, and of groups
#define THREADS_NAMED 3 // of a group
#define SHARE_MIN 100   // less than one part in this many of the time is not worth a line
#define EXACT_DEPTH 64  // recursion is folded below this

// Threads that spent the whole span in one and the same state.
struct thread_group {
	struct thread_state state; // first, so that a group is its own key
	const struct thread *named[THREADS_NAMED];
	uint64_t count;
};

struct during {
	struct query *query;
	const struct found_span *span;
	struct paths *paths;
	struct out *out;
	struct json json;
	GHashTable *states; // of the thread in hand
	GHashTable *groups;
	unsigned moved[2]; // threads shown, by whether they held a lock
	uint64_t unshown;  // threads for which there was no room
};

static void put_lock(struct out *out, const char *state, const struct name *lock)
{
	if (lock)
		out_safe_styled(out, STYLE_YELLOW, "  (%s %s)", state, lock->text);
}

static uint64_t whole_time(const struct during *during)
{
	return during->span->end - during->span->start;
}

static void put_state(const struct during *during, const struct thread_state *state)
{
	g_autofree char *path = path_text(during->paths, state->path);
	struct out *out = during->out;

	out_safe(out, "  %5s  %8s  %s", human_share(state->times.total, whole_time(during)).text,
		 human_time(state->times.total, false).text, path);
	put_lock(out, "waiting for", state->awaited);
	put_lock(out, "holding", state->held);
	put_split_note(out, during->query->run, state->times);
	out_string(out, state->suspended ? "  (suspended)\n" : "\n");
}

static void put_thread(const struct during *during, const struct thread *thread,
		       const GList *states, bool all)
{
	uint64_t whole = whole_time(during), rest = 0;
	struct out *out = during->out;

	out_char(out, '\n');
	put_thread_title(out, thread);
	out_string(out, thread == during->span->thread ? ", which ran the span\n" : "\n");
	for (unsigned shown = 0; states; states = states->next, shown++) {
		const struct thread_state *state = states->data;

		if (!all &&
		    (shown >= STATES_SHOWN || (shown && state->times.total < whole / SHARE_MIN)))
			rest += state->times.total;
		else
			put_state(during, state);
	}
	if (rest)
		out_styled(out, STYLE_DIM, "  %5s  %8s  elsewhere\n", human_share(rest, whole).text,
			   human_time(rest, false).text);
}

static void join_group(struct during *during, const struct thread *thread,
		       const struct thread_state *state)
{
	struct thread_group *group = g_hash_table_lookup(during->groups, state);

	if (!group) {
		group = g_new0(struct thread_group, 1);
		group->state = *state;
		g_hash_table_add(during->groups, group);
	}
	if (group->count < THREADS_NAMED)
		group->named[group->count] = thread;
	group->count++;
}

// The smallest group comes first: one stuck thread says more than hundreds of parked ones.
static int by_size(const void *a, const void *b)
{
	const struct thread_group *left = a, *right = b;

	return compare_u64(left->count, right->count)
		       ?: compare_u64(left->named[0]->index, right->named[0]->index);
}

static void put_groups(struct during *during)
{
	g_autoptr(GList) groups = g_list_sort(g_hash_table_get_keys(during->groups), by_size);
	struct out *out = during->out;
	unsigned shown = 0;

	for (const GList *at = groups; at; at = at->next) {
		const struct thread_group *group = at->data;

		if (shown++ >= ENTRIES_SHOWN) {
			during->unshown += group->count;
			continue;
		}
		out_char(out, '\n');
		if (group->count > 1)
			out_printf(out,
				   "%s in one stack throughout: ", human_count(group->count).text);
		for (uint64_t i = 0; i < min_u64(group->count, THREADS_NAMED); i++) {
			out_string(out, i ? ", " : "");
			put_thread_title(out, group->named[i]);
		}
		if (group->count > THREADS_NAMED)
			out_printf(out, " and %s more",
				   human_count(group->count - THREADS_NAMED).text);
		out_char(out, '\n');
		put_state(during, &group->state);
	}
}

static void write_thread(struct during *during, const struct thread *thread, const GList *states)
{
	struct json *json = &during->json;

	json_open(json, NULL, '{');
	json_string(json, "thread", thread->label);
	json_string(json, "name", thread->name);
	json_open(json, "stacks", '[');
	for (; states; states = states->next) {
		const struct thread_state *state = states->data;

		json_open(json, NULL, '{');
		json_path(json, "path", during->paths, state->path);
		json_time(json, "time", state->times.total, true);
		json_split(json, during->query->run, state->times);
		json_string(json, "waiting_for", state->awaited ? state->awaited->text : NULL);
		json_string(json, "holding", state->held ? state->held->text : NULL);
		json_bool(json, "suspended", state->suspended);
		json_close(json, '}');
	}
	json_close_list(json);
}

// Whether the thread ran, inside a span or a lock, for a share of the time that is worth a line.
static bool was_busy(const struct during *during, const GList *states)
{
	uint64_t busy = 0;

	for (; states; states = states->next) {
		const struct thread_state *state = states->data;

		if (state->awaited || state->held || (state->path && !state->suspended))
			busy += state->times.total;
	}
	return busy >= whole_time(during) / SHARE_MIN;
}

static bool held_a_lock(const GList *states)
{
	for (; states; states = states->next)
		if (((const struct thread_state *)states->data)->held)
			return true;
	return false;
}

// Return: whether the thread was there, but is left out.
static bool show_thread(struct during *during, const struct thread *thread, bool as_json, bool all)
{
	g_autoptr(GList) states = thread_states_find(during->states, during->query, thread,
						     during->span, during->paths);

	if (!states)
		return false;

	const struct thread_state *longest = states->data;
	bool in_full = all || thread == during->span->thread;

	if (as_json)
		write_thread(during, thread, states);
	else if (!in_full && !was_busy(during, states))
		return true;
	else if (!in_full && longest->times.total == whole_time(during))
		join_group(during, thread, longest);
	else if (!in_full && during->moved[held_a_lock(states)]++ >= ENTRIES_SHOWN)
		during->unshown++;
	else
		put_thread(during, thread, states, all);
	return false;
}

static void begin_output(struct during *during, bool as_json)
{
	const struct found_span *span = during->span;
	struct human id = span_id_text(span->thread, span->id);
	struct json *json = &during->json;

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
	out_safe(during->out, "during %s %s: %s, from %s into the run", span->site->name->shown,
		 id.text, human_time(span->end - span->start, false).text,
		 human_time(span->start, false).text);
	put_frame_note(during->out, span->flags);
	out_char(during->out, '\n');
}

void during_print(struct query *query, const char *id, struct out *out, bool as_json, bool all)
{
	const struct run *run = query->run;

	if (run->logical)
		fail("--during needs a time that threads share, and this trace has the logical "
		     "clock; record with REC_CLOCK=auto");

	struct found_span span;

	OR_FAIL(span_id_resolve, query, "--during", id, &span);

	struct paths *paths = paths_create_empty(query, EXACT_DEPTH);
	g_autoptr(GHashTable) states = thread_states_create();
	g_autoptr(GHashTable) groups = thread_states_create();
	struct during during = { query, &span, paths, out, { out }, states, groups };
	GError *error = NULL;
	uint64_t idle = 0;

	begin_output(&during, as_json);
	if (query_has_thread(query, span.thread))
		show_thread(&during, span.thread, as_json, all);
	EACH_POINTER (struct thread, thread, run->threads)
		if (thread != span.thread && query_has_thread(query, thread))
			idle += show_thread(&during, thread, as_json, all);
	if (!paths_fit(paths, &error))
		fail("%s", error->message);
	put_groups(&during);
	if (during.unshown)
		out_printf(out, "\n%s more in spans: see --all, or --thread THREAD\n",
			   human_count(during.unshown).text);
	if (as_json)
		json_close_with_extent(&during.json, query);
	else if (idle)
		out_printf(
			out,
			"\n%s more, in no span or suspended for over 99%% of the time: see --all\n",
			human_count(idle).text);
}
