// What a timeline format implements, and what it is told.
#pragma once

#include "export/markers.h"
#include "render/out.h"

#define PARTIAL_LABEL "partial: the shortest spans are left out"

// Where to write, and whose events these are.
struct canvas {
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
struct painter {
	void (*define_process)(const struct canvas *canvas);
	void (*define_thread)(const struct canvas *canvas);
	void (*define_site)(const struct canvas *canvas, const struct site *site);    // or NULL
	void (*define_counter)(const struct canvas *canvas, const struct site *site); // or NULL
	void (*begin)(const struct canvas *canvas, const struct frame *frame);
	void (*end)(const struct canvas *canvas, const struct frame *frame, struct args args);
	void (*note)(const struct canvas *canvas, const struct note *note);
};

void canvas_init(struct canvas *canvas, const struct run *run, struct out *out);
void canvas_deinit(struct canvas *canvas);

// Quick if threads come in the order of the run.
void canvas_turn_to(struct canvas *canvas, const struct thread *thread);

// Unique in the run, and below site_count.
static inline size_t canvas_site_number(const struct canvas *canvas, const struct site *site)
{
	return canvas->first_site + site->id;
}

// The program's name, with its real pid if the canvas uses another. The caller frees it.
char *canvas_process_name(const struct canvas *canvas);

// The start of the command line of @trace, with spaces between the arguments. The caller frees it.
char *command_line_of(const struct trace *trace);
