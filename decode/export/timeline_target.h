// What a timeline format implements, and what it is told.
#pragma once

#include "export/markers.h"
#include "query/query.h"
#include "render/out.h"

#define PARTIAL_LABEL "partial: the shortest spans are left out"

// Where to write, and whose events these are.
struct timeline_target {
	struct out *out;
	const struct thread *thread;
	uint32_t process;   // the place of its trace in the run
	uint64_t pid, tid;  // unique in the run, and the real ones where they can be
	size_t first_site;  // the number of its trace's site 0
	bool partial;       // not everything fits
	uint32_t *pids;     // by process
	uint32_t *tids;     // by thread
	size_t *site_bases; // by process
	size_t site_count;
};

// Calls come thread by thread, in the order of the events. Each process, thread, site and counter
// is defined once, before its first use.
//
// To learn what an item would cost, these are also called with an output that only counts. So they
// keep no state, and a greater time or id never takes fewer bytes.
struct timeline_ops {
	void (*define_process)(const struct timeline_target *target);
	void (*define_thread)(const struct timeline_target *target);
	void (*define_site)(const struct timeline_target *target,
			    const struct site *site); // or NULL
	void (*define_counter)(const struct timeline_target *target,
			       const struct site *site); // or NULL
	void (*begin)(const struct timeline_target *target, const struct frame *frame);
	void (*end)(const struct timeline_target *target, const struct frame *frame,
		    struct args args);
	void (*marker)(const struct timeline_target *target, const struct marker *marker);
	// Is told of each span that does not fit, and writes nothing; or NULL.
	void (*leave_out)(const struct timeline_target *target, const struct frame *frame);
};

void target_init(struct timeline_target *target, const struct query *query, struct out *out);

void target_turn_to(struct timeline_target *target, const struct thread *thread);

// Unique in the run, and below site_count.
static inline size_t target_site_number(const struct timeline_target *target,
					const struct site *site)
{
	return target->first_site + site->id;
}

// The program's name, with its real pid if the target uses another. The caller frees it.
char *target_process_name(const struct timeline_target *target);

// The start of the command line of @trace, with spaces between the arguments. The caller frees it.
char *command_line_of(const struct trace *trace);
