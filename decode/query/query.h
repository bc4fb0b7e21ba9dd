// What every command that reads traces shares: the run that its operands name, the part of it that
// the flags select, and the notices at the end.
#pragma once

#include "base/sentences.h"
#include "cli/command.h"
#include "replay/replay.h"

extern const struct flag thread_flags[];    // --thread
extern const struct flag selection_flags[]; // --from, --to, --depth, --min, --where and so on
extern const struct flag naming_flags[];    // --source, --full-names, --debug-dir
extern const struct flag debug_flags[];     // --debug-dir alone
extern const struct flag caller_flags[];    // --callers

#define QUERY_FLAGS thread_flags, selection_flags, naming_flags

typedef struct query {
	const struct run *run;
	const struct run *other; // that it is compared with, or NULL
	struct selection selection;
	struct walker walker; // has the anomalies of the last pass, and the warnings so far
	bool source;          // show where each name is defined
	bool callers;         // show where each call came from
	bool by_link;         // show the logical tree
	struct replay *replay;
	struct selection context; // of query_replay_in_context()
} query_t;                        // g_autoptr() needs a name of one word

// Reads @paths, or the default trace if there are none, as the flags say. Ends the program if it
// cannot.
struct query *query_open(char **paths);

// The same, but traces that are being recorded stay open to query_update(). See cli/follow.h.
struct query *query_open_followed(char **paths);

// Reads two runs to compare, with their files and lines. A pattern need match in only one.
void query_open_pair(char *const paths[2], struct query *pair[2]);

// Takes in what is new, for the replay to go on with. Return: whether more may come.
bool query_update(struct query *query);

// Prints the notices about the run. Close the output first, so that they come last.
void query_close(struct query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(query_t, query_close)

// Starts a replay of the selection, with a progress bar. It lasts until the next one, or the end.
struct replay *query_replay(struct query *query, enum replay_order order);

// The same in order of time, with every thread and with all that the flags leave out, but for
// hidden names and what lies outside the window.
struct replay *query_replay_in_context(struct query *query, bool lookahead);

// Whether an enter or a mark of that replay is selected.
bool query_selects(const struct query *query, const struct event *event);

// Whether @glob matches @name as it is shown or as it was recorded.
bool name_matches(const struct name *name, const char *glob);

// Says that @pattern, given for @flag, matches no span's name, and suggests one.
void warn_unmatched_name(const struct run *run, const char *flag, const char *pattern);

bool query_has_thread(const struct query *query, const struct thread *thread);

// Whether the selection leaves out any part of the run's time.
bool query_has_window(const struct query *query);

// The value of @flag as a duration, or as ticks in a logical run. Ends the program if it is
// neither.
uint64_t query_parse_time(const struct query *query, const char *flag, const char *value);

// "./trace.rtrace" if @paths is empty, else @paths.
const char *const *paths_or_default(char **paths);

// Adds to the warnings of @query, unless the same text is there.
#define query_warn(query, ...) sentences_add((query)->walker.warnings, __VA_ARGS__)

// Says that the replay gave no call, unless that is because the run has none.
void query_found_nothing(const struct query *query);
