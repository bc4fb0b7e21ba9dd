// A query is one reader's view of a run: the part that it selects, and what it has met there.
//
// Any number of queries may read one run at once, each on a thread of its own. Nothing in query/,
// model/ or compare/ prints, ends the program, keeps a global or changes the run. Errors come back
// as a GError, and hints and warnings are kept in the query.
#pragma once

#include "base/errors.h"
#include "base/pool.h"
#include "base/sentences.h"
#include "replay/replay.h"

// A remark about less than one part in this many of a result's time is not worth its line.
#define NEGLIGIBLE 20

// How much of a result each note would be about. A model fills it in; all zeroes is not known.
struct answer {
	bool is_known;
	uint64_t time;                // that it accounts for
	uint64_t estimated, nameless; // the total times of such names
	uint64_t waits, wait_ns;      // for the recorder
	// From a module's path to the self time, as uint64_t, of its nameless functions; or NULL.
	GHashTable *nameless_in;
};

struct query {
	const struct run *run;
	const struct run *other;    // the run that it is compared with, or NULL
	struct selection selection; // everything, until query_select() narrows it
	struct walker walker;       // has the anomalies of the last pass, and the warnings so far
	GPtrArray *hints;           // sentences about options that select nothing, or too little
	bool source;                // results show where each name is defined
	bool callers;               // calls from different places stay apart
	bool by_link;               // trees follow links: see REPLAY_BY_LINK
	const GArray *skipped;      // see query_skipped()
	struct pool *pool;          // owns the results, which so last as long as the query
	struct answer answer;       // of the last model
	bool is_about_run;          // the result describes the recording, so every note bears on it
	struct replay *replay;      // the last one
	struct selection context;   // of query_replay_in_context(), which keeps its `threads`
};

// @run must outlive the query.
struct query *query_create(const struct run *run);
void query_destroy(struct query *query);

// Adds a warning about the result, unless the same text is there.
#define query_warn(query, ...) sentences_add((query)->walker.warnings, __VA_ARGS__)

// Adds a hint about the options.
#define query_hint(query, ...) g_ptr_array_add((query)->hints, g_strdup_printf(__VA_ARGS__))

// Warns that the replay gave no call, unless that is because the run has none.
void query_found_nothing(const struct query *query);

// After its replay, a model calls the first, and then the second for each of its rows.
void query_answer_begin(struct query *query);
void query_answer_add(struct query *query, const struct name *name, struct times times);

// For a name that a result shows beside @times, though those are another's.
void query_answer_show(struct query *query, const struct name *name, struct times times);

// Starts a replay of the selection. It lasts until the next one starts, or the query is destroyed.
struct replay *query_replay(struct query *query, enum replay_order order);

// Starts a replay in order of time that also gives what is not selected, from every thread. Only
// hidden names and what lies outside the window are left out.
struct replay *query_replay_in_context(struct query *query, bool lookahead);

static inline bool query_has_thread(const struct query *query, const struct thread *thread)
{
	return selection_has_thread(&query->selection, thread);
}

// Whether an enter or a mark of query_replay_in_context() is selected.
static inline bool query_selects(const struct query *query, const struct event *event)
{
	return !event->outside && query_has_thread(query, event->thread);
}

// Whether @text equals @glob or matches it. @text may be NULL.
bool glob_matches(const char *glob, const char *text);

// Whether @glob matches the `text` of @name, its `brief` or its symbol.
bool name_matches(const struct name *name, const char *glob);
