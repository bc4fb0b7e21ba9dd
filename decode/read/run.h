// A run is everything that one command reads: the traces named, their descendants, and the rings
// that still hold their last events. Only read/ changes a run, so any number of threads may read
// one at once.
//
// Times are nanoseconds since the first trace of the run began, or ticks if the run is logical.
// Strings are the program's own bytes, with any zero byte replaced: escape them before printing.
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "base/each.h"
#include "base/sentences.h"
#include "base/text.h"
#include "base/units.h"
#include "common/format/schema.h"
#include "symbols/module.h"

// The ways to write a span or function for a person. The texts are escaped for a terminal.
struct spelling {
	const char *plain; // with no lists and no notes
	const char *lean;  // with just what tells it from the others in the run
	const char *roomy; // with those lists written out, if that is short
	// For read/shorten.c:
	uint32_t own_start, own_size; // in `lean`
	uint32_t telling[2][2];       // the bytes that no rival shares, by side and end
	uint32_t tag_digits;
	bool needs_tag, can_fit;
};

// What a row of a report or a node of a tree is about. Sites share a name if they are spans with
// the same text, or the same function, whichever process they were seen in.
struct name {
	uint32_t index; // in run->names: dense, for arrays of counters
	enum site_kind kind;
	const char *text;   // for machines; unique among the run's functions
	const char *shown;  // for people; likewise, and short
	const char *notes;  // the end of a function's `text`, such as " (lexer.c)"; else NULL
	const char *brief;  // of a function: with no parameters or template arguments; else NULL
	const char *symbol; // as recorded, or from offset_text()
	const char *key;    // the same in any run and any build: to match by
	const char *file;   // of its first site, or NULL
	uint32_t line;
	const char *module; // path, or NULL
	bool imported;      // see struct site
	bool muted;         // not recorded for part of the run, so its counts are lower bounds
	bool estimated;     // unstamped for part of the run, so its times are estimates
	struct spelling spelling; // all zeroes unless it is a span or a function
};

// Whether it is a function without a symbol, which goes by offset_text().
static inline bool name_is_offset(const struct name *name)
{
	return name->kind == SITE_FUNCTION && strstr(name->symbol, "+0x");
}

struct site {
	struct name *name;
	uint32_t id; // within its trace
	enum site_kind kind;
	const char *symbol; // as recorded; empty for a function of a stripped module
	const char *file;   // or NULL
	uint32_t line;
	const char *function;        // that holds a hand-written span, or NULL
	const struct module *module; // or NULL
	uint64_t address;
	const struct module *caller_module; // or NULL
	uint64_t caller_address;
	const char *caller_file; // or NULL
	uint32_t caller_line;
	uint32_t level;              // from 1 (trace) to 5 (error)
	const char *scope, *version; // or NULL
	bool imported;  // a call into another module. Where that function lies is not known
	bool completed; // from debug files, with what its trace does not hold
	// Of a key of --args: the measured cost of reading its value, or 0.
	uint32_t value_ps;
};

struct change {
	enum change_kind kind;
	uint64_t time; // nanoseconds since the run began, also in a logical run
	const struct site *site;
	uint64_t value;
	const char *text;
	bool requested; // by rec_set() or rectrace ctl
};

// A trigger that set off a snapshot, and for which span.
struct firing {
	uint64_t thread, span; // its thread's number, and its id
	const struct site *site;
	uint64_t ns; // for how long it had been open by then
	bool open;   // it had not ended
	const char *trigger;
};

// From a time on, how long a function usually runs from one step to the next.
struct weight {
	const struct site *site;
	uint64_t since; // as recorded
	uint64_t ps;
	bool unstamped;
};

// How much is traced of a module that was not rebuilt. Processes that say the same share one.
struct module_plan {
	const struct module *module; // NULL for a refusal that is about no module
	uint64_t functions, imports; // that are traced
	uint64_t skipped;            // functions in the list
	struct text list;            // for skipped_take()
	const char *refusal;         // or NULL
	uint64_t processes;
};

// The measured cost of one event, in picoseconds, with a time and without. 0 if it is not known.
struct probe_cost {
	uint64_t stamped_ps, bare_ps;
	uint64_t estimated_ps; // the mean for a name that is estimated: see `timed_share`
};

static inline uint64_t probe_cost_of(struct probe_cost cost, const struct name *name)
{
	return name->estimated ? cost.estimated_ps : cost.stamped_ps;
}

enum trace_state {
	TRACE_CLOSED,  // the file has its ending
	TRACE_RUNNING, // read together with the rings of a live process
	TRACE_DEAD,    // read together with the rings of a dead one: `rectrace recover` is due
	TRACE_CUT,     // no ending, and no rings to be had
};

// A trace has one, unless it was rotated.
struct trace_file {
	const char *path;
	uint64_t number; // see struct process_info
	uint64_t size;
	struct block_input *source;
};

struct chunk_ref {
	const struct trace_file *file;
	uint64_t offset; // in its source
	uint64_t end;    // time of its last step, as recorded
	uint64_t lost;
	uint32_t kept, steps, events;
	uint32_t flags;
	// If chunks are missing before it, how many frames were open throughout. Else UINT32_MAX.
	uint32_t survivors;
};

struct thread {
	struct trace *trace;
	uint32_t index;  // in run->threads
	uint64_t number; // within its trace, from 1, in order of first event
	uint64_t tid;
	const char *name;
	const char *label;     // see thread_label()
	uint64_t events, lost; // enters and exits, as the heads of its chunks count them
	uint64_t first, last;  // times
	bool ended;
	bool inherits;     // frames from the parent process
	bool is_task;      // a task or fiber: see MARK_RESUME
	uint64_t dropped;  // enters and exits before `first` that were not kept
	uint64_t file;     // the number of the last that lists it
	uint64_t sequence; // of its last chunk
	uint64_t next_id;  // after that chunk
	uint64_t open_max; // the most frames that it can have left open
	GArray *chunks;    // struct chunk_ref
};

#define NO_NAME UINT32_MAX

// One process image.
struct trace {
	struct run *run;
	uint32_t index;           // in run->traces
	const char *path;         // of its newest file
	struct process_info info; // its texts are also terminated
	enum trace_state state;
	struct ending ending;
	bool is_snapshot;
	bool is_excerpt;    // only earlier files of a rotated trace were named
	bool in_refuge;     // see read/refuge.h
	struct trace *root; // the named one that led to it, or itself
	// Of a root:
	const char *home; // the file that its descendants lie beside, or NULL
	uid_t owner;
	bool is_first; // of its run, as far as is known

	bool finished;              // the process ended in order and the file is whole
	bool damaged;               // blocks of the file were skipped
	uint64_t start, end;        // times
	uint64_t events, lost;      // of all its threads; `lost` includes ending.lost
	uint64_t forgotten_until;   // no event that a wrap or a rotation took is later; or 0
	uint64_t size;              // of its files
	uint64_t resumed_at;        // the number of the file after the last that is missing, or 0
	GPtrArray *files;           // struct trace_file, by number
	GPtrArray *threads;         // struct thread, by number
	GPtrArray *sites;           // struct site, by id; NULL where the trace defines none
	GArray *name_indexes;       // uint32_t by site id; NO_NAME unless an entry defines it
	GPtrArray *modules;         // struct module, by id; likewise
	GHashTable *plans;          // from a module's id to one of run->plans
	GArray *changes;            // struct change, in order
	GArray *firings;            // struct firing
	GArray *children;           // struct child_entry; one may be listed twice
	GArray *weights;            // struct weight, by name and then by time
	uint64_t time_shift;        // added to a recorded time, modulo 2^64, gives the run's
	struct block_input *source; // of its newest file
	struct loader *loader;      // set while it is followed: run_update() may add to it
	// Where an adaptive recording was changed to time all calls:
	double timed_share; // of its events
	bool is_all_timed;  // that was before any that it holds
	unsigned changes_placed, weights_placed;
};

static inline struct trace_file *trace_file(const struct trace *trace, size_t index)
{
	return trace->files->pdata[index];
}

// Never NULL: a site whose entry is missing stands as the unknown one.
static inline const struct site *trace_site(const struct trace *trace, uint64_t id)
{
	const struct site *site = id < trace->sites->len ? trace->sites->pdata[id] : NULL;

	return site ? site : trace->sites->pdata[SITE_UNKNOWN];
}

struct run_options {
	bool full_names;               // with parameters and template arguments
	unsigned columns;              // of the terminal that names are shown on, or 0
	bool lines;                    // look for file and line that the trace does not hold
	const char *const *debug_dirs; // NULL-terminated, or NULL
	bool follow;                   // leave running traces open to run_update()
	bool offline;                  // the command ignores DEBUGINFOD_URLS
};

struct run {
	GPtrArray *traces;  // struct trace, in order of start
	GPtrArray *threads; // struct thread, by trace and then number
	GPtrArray *names;   // struct name, by index
	GTree *plans;       // struct module_plan, by path
	const char *choice; // the modules that --instrument named, or NULL
	bool logical;
	bool sched;              // every trace was recorded with REC_SCHED
	uint64_t origin_real_ns; // CLOCK_REALTIME at time 0
	uint64_t end;
	uint64_t events, lost;
	bool is_whole;       // no process is absent, and trace_is_whole() holds for each
	GPtrArray *warnings; // char *: what a user must know about the files
	GPtrArray *nameless; // struct module: those that have functions without symbols
	GStringChunk *strings;
	struct run_options options;
	bool followed;    // a trace was still being recorded, so names and threads may be to come
	GPtrArray *roots; // struct trace: those that were named
	// struct child_entry, by error: the processes that a trace lists, but that have none here
	GArray *absent;
	GHashTable *ids;             // from a trace's id to the trace
	GHashTable *files;           // the paths that have been looked at
	struct debug_search *search; // of read/debug_info.c, while the run is followed
};

// The trace with this @id, or NULL.
static inline const struct trace *run_find_trace(const struct run *run, uint64_t id)
{
	return g_hash_table_lookup(run->ids, &id);
}

// For read/ only. Adds to run->warnings, unless the same text is there.
#define run_warn(run, ...) sentences_add((run)->warnings, __VA_ARGS__)

// For read/ only. A copy of @text that lasts as long as the run, with any zero byte replaced.
const char *run_string(struct run *run, struct text text);

// Whether @run has a name of this @kind. It has SITE_BLOCK if it was built with `rectrace cc
// --lines`.
bool run_has(const struct run *run, enum site_kind kind);

// The last change of @kind in @trace, or NULL.
const struct change *trace_last_change(const struct trace *trace, enum change_kind kind);
struct probe_cost trace_probe_cost(const struct trace *trace);
// The mean over the traces that have measured it, by their events.
struct probe_cost run_probe_cost(const struct run *run);

// Whether nothing is missing from the end of any thread of @trace.
bool trace_is_whole(const struct trace *trace);

// Whether any function was recorded without times.
bool trace_has_estimates(const struct trace *trace);
// Why adaptive timing could not or would not work for some of its functions, or NULL.
const char *trace_timing_obstacle(const struct trace *trace);

// The program and its arguments, to g_strfreev().
char **trace_arguments(const struct trace *trace);

// The last time at which a frame that the trace never closes is known to have been open.
uint64_t thread_open_until(const struct thread *thread);

static inline const struct chunk_ref *thread_chunk(const struct thread *thread, size_t chunk)
{
	return &g_array_index(thread->chunks, struct chunk_ref, chunk);
}

// Converts a time as recorded to a time of the run.
static inline uint64_t trace_time(const struct trace *trace, uint64_t recorded)
{
	return (trace->run->logical ? recorded : max_u64(recorded, trace->info.start_ns)) +
	       trace->time_shift;
}

// The time at which the first @chunks chunks of @thread end, as recorded.
static inline uint64_t thread_recorded_end(const struct thread *thread, size_t chunks)
{
	return chunks ? thread_chunk(thread, chunks - 1)->end : 0;
}

// The thread of @trace with this @number, or NULL.
const struct thread *trace_find_thread(const struct trace *trace, uint64_t number);

// "NUMBER", or "PID:NUMBER" if the run has several traces.
struct human thread_label(const struct trace *trace, uint64_t number);

// "FILE:LINE" or "MODULE+0xADDRESS" of the call, or an empty string. The caller frees it.
char *site_caller(const struct site *site);

// The last filter of @trace, or an empty string; and its last level, from 1.
const char *trace_filter(const struct trace *trace);
uint64_t trace_level(const struct trace *trace);
