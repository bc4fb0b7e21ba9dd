// The settings of a recording. One table gives each its variable, its member of struct rec_options,
// its flag of `rectrace record` and its help text.
#pragma once

#include <limits.h>

#include "common/config/triggers.h"
#include "common/config/words.h"

#define DEFAULT_TRACE "trace.rtrace"
#define DEFAULT_RING_DIR "/dev/shm"
#define RING_ROOM_MIN (1u << 20)
#define RING_SIZE_MIN (64ull << 10)
#define RING_SIZE_MAX (16ull << 30)
#define RING_SIZE_DEFAULT (32ull << 20)
#define MUTE_AUTO_NS 1000
#define PROBLEM_MAX 512
#define FLUSHERS_MAX 32
#define SAMPLE_MAX 1000000000
#define KEEP_SIZE_MIN (64ull << 10)
#define KEEP_SIZE_MAX (16ull << 30)
#define KEEP_SIZE_DEFAULT (64ull << 20) // with a trigger
#define ROTATE_SIZE_MIN (64ull << 10)
#define ROTATE_SIZE_MAX (1ull << 40)
#define ROTATE_COUNT_MAX 10000
#define ROTATE_COUNT_DEFAULT 10
#define RETAIN_ALL UINT64_MAX

enum clock_choice {
	CLOCK_CHOICE_AUTO,
	CLOCK_CHOICE_MONOTONIC,
	CLOCK_CHOICE_LOGICAL,
};

// With the filter, these may change while recording.
struct choices {
	uint64_t level;                // the lowest that is recorded
	uint64_t sample;               // one in this many is kept
	char sampled[CHOICE_NAME_MAX]; // of the spans with this name, or if empty of the outermost
	bool paused;
};

#define DEFAULT_CHOICES ((struct choices){ .level = 1, .sample = 1 })

struct settings {
	char output[PATH_MAX];
	char ring_dir[PATH_MAX];
	enum clock_choice clock;
	bool wait;
	uint64_t ring_size;
	struct buffer filter; // rules, each followed by a zero byte: see common/config/filter.h
	uint64_t mute_ns;     // hot functions that are shorter get muted; 0 is off
	bool callers;
	bool patch;
	bool adaptive;     // functions that prove hot and tiny are recorded without times
	bool sched;        // time is split by what the scheduler did
	uint64_t flushers; // 0 leaves it to the number of cores
	struct choices choices;
	uint64_t keep; // 0 unless this is a flight recorder
	struct trigger_list triggers;
	uint64_t rotate_size, rotate_count; // 0 unless the trace is rotated
	bool children;                      // descendants record too
	bool has_retain;
	uint64_t retain; // see settings_retained()
	bool attached;   // they come from `rectrace attach`
};

// The smallest place that must hold several chunks: the store, or a rotated file.
static inline uint64_t settings_chunk_room(const struct settings *settings)
{
	return min_u64(settings->keep ? settings->keep : UINT64_MAX,
		       settings->rotate_size ? settings->rotate_size : UINT64_MAX);
}

// The most that the files of ended descendants and of earlier runs may take, or RETAIN_ALL.
static inline uint64_t settings_retained(const struct settings *settings)
{
	if (settings->has_retain)
		return settings->retain;
	return settings->rotate_size ? settings->rotate_size * settings->rotate_count : RETAIN_ALL;
}

// Whether a run that ended in order outlasts the start of the next one at its path.
static inline bool settings_keep_finished(const struct settings *settings)
{
	return (settings->rotate_size || settings->has_retain) && settings_retained(settings);
}

struct setting {
	const char *name;     // the member of struct rec_options; with dashes, the flag
	const char *variable; // in the environment
	const char *argument; // its form, for help
	const char *help;
	size_t option; // offset of the member
	// Returns NULL, or what was expected.
	const char *(*parse)(struct settings *settings, const char *value);
	bool changes;          // rec_set() takes it
	const char *separator; // if the flag may be repeated: what joins the values
};

extern const struct setting setting_table[];
extern const size_t setting_count;

// By the name of its option. Return: NULL if there is none.
const struct setting *setting_find(const char *name);

// From 1 to 5.
const char *level_name(uint64_t level);

// Whether @entry, a NAME=VALUE of the environment, misspells a setting. If so, @problem says which.
// Other names that begin with REC_ may be the program's own.
bool settings_find_slip(const char *entry, char problem[PROBLEM_MAX]);

void settings_init(struct settings *settings);
void settings_deinit(struct settings *settings);

// Returns false, with a message in @problem that names the setting as @label, if @value is bad.
bool settings_apply(struct settings *settings, const struct setting *setting, const char *label,
		    const char *value, char problem[PROBLEM_MAX]);
