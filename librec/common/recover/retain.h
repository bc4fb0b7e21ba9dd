// REC_RETAIN: a cap on the files of a run's ended descendants, and of the earlier runs at its path.
// Evidence, which is snapshots and the ends of crashes, goes after the rest, and otherwise the
// oldest go first. A file counts only if the ids in it are those that its name was made from.
// Nothing here calls malloc.
#pragma once

#include "common/base/folder.h"
#include "common/config/settings.h"
#include "common/output/path.h"

struct retention {
	const struct output_path *target;
	uint64_t size;   // or RETAIN_ALL
	bool is_default; // nobody has asked for this size, so the best evidence stays besides
};

// One enforcement of the cap. It goes file by file, since there may be 100,000, and it holds the
// folder's lock only to remove one.
struct survey {
	enum {
		SURVEY_OVER,
		SURVEY_SIZING,
		SURVEY_LISTING,
		SURVEY_REMOVING
	} stage;
	struct retention retention;
	struct folder folder;
	uint64_t first_id; // of the trace at the run's path, or 0
	uint64_t total;
	struct buffer list, names;
	struct buffer spared;  // the ids of the run's first process, and of those that live
	struct buffer heap;    // of pointers into the list, with the next to go on top
	uint64_t told_run;     // the earlier run that last lost a child
	struct leftover *told; // its first trace, or NULL
};

static inline struct retention retention_of(const struct output_path *target,
					    const struct settings *settings)
{
	return (struct retention){ target, settings_retained(settings), !settings->has_retain };
}

void survey_begin(struct survey *survey, struct retention retention);
// @entries gets a log entry for each process of the target's run whose trace is removed.
// Return: false once the survey is over.
bool survey_step(struct survey *survey, struct buffer *entries);
// Gives it up, unless it is over.
void survey_end(struct survey *survey);

// A whole survey.
void retention_enforce(struct retention retention, struct buffer *entries);
