// What every command that reads traces shares: the flags that select, a query over the run that the
// operands name, and the notices at the end.
#pragma once

#include "cli/command.h"
#include "query/select.h"

extern const struct flag thread_flags[];    // --thread
extern const struct flag selection_flags[]; // --from, --to, --depth, --min, --where and so on
extern const struct flag naming_flags[];    // --source, --full-names, --debug-dir
extern const struct flag full_name_flags[], debug_flags[]; // --debug-dir alone
extern const struct flag caller_flags[];                   // --callers
extern const struct flag probe_flags[];                    // --less-probes

#define QUERY_FLAGS thread_flags, selection_flags, naming_flags

// "./trace.rtrace" if @paths is empty, else @paths.
const char *const *paths_or_default(char **paths);

// Those of QUERY_FLAGS that were given, other than the window, as words for a shell. The caller
// frees the array.
GPtrArray *query_flags_given(void);

// What the flags say about opening a run.
struct run_options run_options_given(void);

// Opens the run at paths_or_default(), and selects what the flags say. Ends the program if it
// cannot.
struct query *query_open(char **paths);

// The same, but traces that are being recorded stay open to query_update(). See cli/follow.h.
struct query *query_open_followed(char **paths);

// Opens two runs to compare, with their files and lines. A pattern need match in only one.
void query_open_pair(char *const paths[2], struct query *pair[2]);

// Reads what is new in the run, and resumes the replay. Return: whether more may come.
bool query_update(struct query *query);

// Prints the notices, and closes the run. Close the output first, so that the notices come last.
void query_close(struct query *query);
typedef struct query query_t; // g_autoptr() needs a name of one word
G_DEFINE_AUTOPTR_CLEANUP_FUNC(query_t, query_close)

// Prints the hints that @query has gained. Then ends the program if there is an @error.
void query_check(const struct query *query, const GError *error);

// Calls a function that takes a query first and a GError last, and then query_check().
#define OR_FAIL(function, query, ...)                                          \
	({                                                                     \
		GError *error_ = NULL;                                         \
		__auto_type result_ = function(query, ##__VA_ARGS__, &error_); \
		query_check(query, error_);                                    \
		result_;                                                       \
	})

// Ends the program unless the run was recorded with REC_SCHED, which @what needs.
void query_require_sched(const struct query *query, const char *what);
