// Every structure in a trace file, and the one codec that reads and writes them all.
// docs/format.md gives each field's meaning. A structure is its fields in order: a uint64_t is a
// varint, a text is a varint size and the bytes. Fields may be appended: a reader ignores those it
// does not know, and takes missing ones as zero.
#pragma once

#include <errno.h>

#include "common/base/bytes.h"

enum clock_kind {
	CLOCK_KIND_LOGICAL,
	CLOCK_KIND_MONOTONIC,
	CLOCK_KIND_RDTSC,
	CLOCK_KIND_CNTVCT,
	CLOCK_KIND_RDTIME,
};

// The head of the first block.
struct process_info {
	uint64_t id;     // random, names this trace
	uint64_t run;    // shared by a program and its descendants
	uint64_t parent; // id of the trace that forked or ran this one, or 0
	uint64_t pid, parent_pid;
	uint64_t clock;            // enum clock_kind
	uint64_t start_ns;         // CLOCK_MONOTONIC
	uint64_t start_real_ns;    // CLOCK_REALTIME at the same moment
	uint64_t ring_size, waits; // REC_RING, and whether REC_FULL=wait
	struct text clock_reason;  // why the counter was not used
	struct text command;       // the arguments, each followed by a zero byte
	struct text host, boot;
	struct text rings; // path of the ring file, or empty if there is none
	uint64_t keep;     // REC_KEEP, if only the newest chunks were kept
	uint64_t adaptive; // REC_TIMING: its chunks are sparse
	uint64_t attached; // by `rectrace attach`: inherited frames began earlier in this process
	uint64_t sched;    // it has MARK_SCHED after each long gap
	uint64_t rotate_size, rotate_count; // REC_ROTATE
	uint64_t file;                      // under that, this file's number, from 1; else 0
};

enum ending_kind {
	ENDING_UNKNOWN,
	ENDING_STOPPED,  // rec_stop()
	ENDING_EXITED,   // status is the exit status plus one, or 0 if not known
	ENDING_SIGNALED, // status is the signal
	ENDING_EXECUTED, // the process went on as another program
	ENDING_SNAPSHOT, // the process went on; status is the snapshot's number, from 1
	ENDING_ROTATED,  // the trace goes on in the next file
};

// What the library knows that it failed to record, and why. Each is a count.
enum omission {
	// The first four are enters and exits. The ending's `lost` includes these.
	OMITTED_IN_SWITCH,     // of signal handlers that interrupted a task switch or a reservation
	OMITTED_PAST_TASKS,    // of tasks beyond the limit
	OMITTED_NO_RING,       // of threads for which there was no ring, or no memory
	OMITTED_TOO_DEEP,      // of chunks that were larger than a flight recorder's store
	OMITTED_PRIVATE_PAGES, // of the ring file, which died with the process
	OMITTED_CHILDREN,      // forked processes that recorded nothing
	OMITTED_NAMES,         // that found no room in the log
	OMITTED_CHANGES,       // of settings, likewise
	OMITTED_HOOKS,         // that could not be switched back on
	OMITTED_TAIL_RETURNS,  // calls that were ended at their tail call into untraced code
	OMITTED_FILE_RULES,    // modules whose line table `file:` rules could not read
	OMITTED_SYMBOLS,       // modules whose functions name rules could not match
	OMITTED_LANDINGS,      // calls of longjmp() whose jmp_buf could not be read
	OMITTED_SPAN_ENDS,     // hand-written spans that a jump may have left, and that had no exit
	OMITTED_NAMESPACES,    // 1 if it is in a namespace of dlmopen(), and sees no caller outside
	OMISSION_KINDS,
};

// The head of the last block. A later one replaces an earlier one.
struct ending {
	uint64_t kind, status;
	uint64_t end_ns; // CLOCK_MONOTONIC: the last moment that the process is known to have run
	uint64_t recovered;                    // the last events came from the ring file
	uint64_t lost;                         // enters and exits lost that no chunk counts
	uint64_t error;                        // errno that stopped the writing, or 0
	uint64_t trigger_thread, trigger_span; // the span that set off a snapshot, or zeroes
	uint64_t omitted[OMISSION_KINDS];
};

// Whether the process came to an end of its own choosing.
static inline bool ending_is_orderly(const struct ending *ending)
{
	return ending->kind != ENDING_UNKNOWN && ending->kind != ENDING_SIGNALED;
}

// The head of a log block, whose body is entries: a varint type, then a structure as a text.
struct log_head {
	uint64_t end;  // bytes of the process's log up to here, or 0 for entries added afterwards
	uint64_t size; // of the entries before compression
};

enum entry_type {
	ENTRY_SITE = 1,
	ENTRY_MODULE,
	ENTRY_SOURCE,
	ENTRY_CHANGE,
	ENTRY_CHILD,
	ENTRY_PLAN,
	ENTRY_FIRING,
};

enum site_kind {
	SITE_SPAN,     // written by hand
	SITE_FUNCTION, // traced by the compiler
	SITE_LABEL,    // the name of a mark
	SITE_BLOCK,    // a basic block
};

#define SITE_UNKNOWN 0  // stands for a span whose enter was lost; has no entry
#define SITE_OVERFLOW 1 // stands for every site past the limits; has no entry
#define SITE_FIRST 2
#define SITE_MAX (1u << 22)

struct site_entry {
	uint64_t id, kind;
	struct text name; // for a function its symbol, or empty if the module has none
	struct text file;
	uint64_t line;
	struct text function; // that holds a hand-written span
	uint64_t module, address;
	uint64_t caller_module, caller_address; // the return address, if callers are recorded
	uint64_t level;                         // from 1 (trace) to 5 (error); 0 counts as 1
	struct text scope, version;             // of the library that it is in
	uint64_t imported; // a function that `module` calls in another, by the slot at `address`
};

// Addresses in a module are those of its ELF file, whatever it was loaded at.
struct module_entry {
	uint64_t id; // from 1
	struct text path, build_id;
};

// What debug information said about a site, added after the run.
struct source_entry {
	uint64_t site;
	struct text name; // for a site that had none
	struct text file;
	uint64_t line;
	struct text caller_file;
	uint64_t caller_line;
	uint64_t address; // goes with `name`: where the function begins, if the site was a part of
			  // it
};

enum change_kind {
	CHANGE_FILTER = 1, // text is the filter in force from now on
	CHANGE_MUTE,       // site is no longer recorded
	CHANGE_UNMUTE,
	CHANGE_PROBE_COST, // value is the measured cost of one event, in picoseconds
	CHANGE_LEVEL,      // value is the lowest level recorded
	CHANGE_SAMPLE,     // one in `value` is kept of the spans named text, or of the outermost if
			   // empty
	CHANGE_PAUSE,      // value is 1 when recording pauses, 0 when it resumes
	// For these two, value is the site's weight: see docs/format.md.
	CHANGE_UNSTAMP,   // site is recorded without times
	CHANGE_STAMP,     // it has them
	CHANGE_BARE_COST, // value is the measured cost of an event without a time, in picoseconds
	CHANGE_ALWAYS_TIMED, // some functions cannot be recorded without times; text says why
	CHANGE_VALUE_COST, // value is the measured cost of reading a value of site, in picoseconds
	CHANGE_TRIGGERS,   // text is the triggers in force
	CHANGE_MUTING,     // hot functions that take less than `value` nanoseconds get muted
	CHANGE_TIMING,     // value is 1 when timing turns adaptive, 0 when all calls get times
	CHANGE_KINDS,
};

// A change in what is recorded.
struct change_entry {
	uint64_t kind, time_ns, site, value;
	struct text text;
	uint64_t requested; // by rec_set() or rectrace ctl, not by the settings at the start
};

// In a snapshot: a trigger that set it off, and for which span.
struct firing_entry {
	uint64_t thread, span, site;
	uint64_t start_ns, end_ns; // CLOCK_MONOTONIC
	uint64_t open;             // the span had not ended, and `end_ns` is when the trigger fired
	struct text trigger;
};

// Errors of a child that stand for causes of librec's own.
enum child_error {
	CHILD_FORKED_ATTACHED = ECANCELED,
	// It ran a program that the agent cannot get into.
	CHILD_ENVIRONMENT = ENOKEY,
	CHILD_STATIC = ELIBACC,
	CHILD_FOREIGN = ELIBBAD,
	CHILD_PRIVILEGED = EKEYREJECTED,
	CHILD_REMOVED = EIDRM, // it had a trace, which REC_RETAIN has removed
	// Never stored: a reader infers it from the ending.
	CHILD_EXECUTED_ATTACHED = ELIBEXEC,
};

// A process of the same run, which has a trace of its own unless it says why not.
struct child_entry {
	uint64_t id; // of that trace, or 0
	uint64_t pid;
	uint64_t error; // errno that kept it from recording
};

// How much is traced of a module that was not rebuilt. A later entry replaces an earlier one.
struct plan_entry {
	uint64_t module;
	uint64_t functions;  // its own that are traced
	uint64_t imports;    // those of other modules whose calls from this one are traced
	struct text skipped; // its own that are not: see skipped_put()
	struct text refusal; // why what was asked for could not be done at all, in words
	struct text choice;  // of --instrument, in an entry that holds nothing else
};

// A function that could not be patched safely.
struct skipped_function {
	uint64_t address;
	struct text name;   // its symbol, or empty
	struct text reason; // in words
};

// Appends to a list of them.
void skipped_put(struct buffer *list, const struct skipped_function *function);
// Return: false at the end of @list, or if that is cut short.
bool skipped_take(struct cursor *list, struct skipped_function *function);

enum column {
	COLUMN_CODES,
	COLUMN_DELTAS,
	COLUMN_LONG_DELTAS,
	COLUMN_EXTRAS,
	COLUMN_SKIPS,
	COLUMN_COUNT,
};

enum chunk_flag {
	CHUNK_KEY = 1,          // `base` lists every frame that is open at the start
	CHUNK_CLOCK_JUMP = 2,   // the counter jumped just before the first step
	CHUNK_THREAD_ENDED = 4, // the thread has exited
	CHUNK_TASK = 8,       // the thread is a task or fiber, which real threads take turns to run
	CHUNK_SUSPENDED = 16, // that task is suspended at the chunk's end
	CHUNK_SPARSE = 32,    // only some steps have deltas, and the column of skips says which
	CHUNK_FLAGS_KNOWN = 63,
};

// The head of a chunk: a stretch of one thread's events.
struct chunk_head {
	uint64_t flags;
	uint64_t thread, sequence; // both from 1
	uint64_t tid;
	struct text name;
	uint64_t ring, ring_end;     // where in the ring file its records ended
	uint64_t first_id, next_id;  // span ids
	uint64_t inherited_below;    // spans with lower ids began in the parent process
	uint64_t jumped_below;       // open spans with lower ids have seen the counter jump
	uint64_t ordinal;            // events of this thread before the chunk, lost ones too
	uint64_t events, lost;       // enters and exits in the chunk, and dropped within it
	uint64_t start, end;         // the time that deltas count from, and that of the last step
	uint64_t real_offset;        // CLOCK_REALTIME less CLOCK_MONOTONIC, modulo 2^64
	uint64_t steps, code_size;   // codes in the first column, and the bytes of each
	uint64_t size[COLUMN_COUNT]; // before compression
	uint64_t stored[COLUMN_COUNT];
	uint64_t depth;      // frames open at the start
	struct text base;    // those frames, in a key chunk
	uint64_t kept;       // how many of them are open at the end
	struct text opened;  // frames opened in the chunk and open at the end
	struct text held;    // for recovery: the state of the innermost kept frames, a byte each
	struct text palette; // if not empty, the deltas for which half a byte can stand
	uint64_t stamps;     // in a sparse chunk, the steps that have deltas
};

struct schema;

extern const struct schema process_info_schema, ending_schema, log_head_schema, site_entry_schema,
	module_entry_schema, source_entry_schema, change_entry_schema, child_entry_schema,
	plan_entry_schema, firing_entry_schema, chunk_head_schema;

void schema_put(struct buffer *out, const struct schema *schema, const void *object);

// Texts in @object point into @bytes. Returns false if a field is cut short.
bool schema_get(struct text bytes, const struct schema *schema, void *object);

// Appends a log entry. @object is the structure that goes with @type.
void entry_put(struct buffer *out, enum entry_type type, const void *object);
