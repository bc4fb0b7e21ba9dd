// The sections of `report` that come from marks: memory, locks, frames and counters. They need all
// threads in order of time, so they take a second replay, and only in a run that has such marks.
#pragma once

#include "model/paths.h"
#include "render/json.h"

#define SECTION_ROWS_MAX 20 // of a table by call path; JSON has them all

struct section_type {
	const char *key; // in JSON
	uint64_t marks;  // mark_bit() of the kinds that call for it
	void *(*create)(const struct query *query, struct paths *paths);
	// Sees every mark. What is not @selected adds to no figure, but may free a block that is,
	// or hold a lock for which it waits.
	void (*take)(void *section, const struct event *event, bool selected);
	bool (*finish)(void *section); // returns whether there is anything to show
	void (*print)(const void *section, struct out *out);
	void (*write)(const void *section, struct json *json, const char *key);
	void (*destroy)(void *section);
};

extern const struct section_type memory_section, lock_section, frame_section, counter_section;

typedef struct sections sections_t; // g_autoptr() needs a name of one word

// Call it after a whole replay of @query, which tells what kinds of marks there are.
struct sections *sections_create(struct query *query);
void sections_destroy(struct sections *sections);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sections_t, sections_destroy)

bool sections_are_empty(const struct sections *sections);

// With an empty line before each, but for the first if it @leads.
void sections_print(const struct sections *sections, struct out *out, bool leads);

// Writes the key of each section that has anything to show.
void sections_write(const struct sections *sections, struct json *json);

// Rows in order of their names. section_row() adds one of @size zeroes, if @name has none.
GTree *section_rows_create(GDestroyNotify destroy_row);
void *section_row(GTree *rows, const struct name *name, size_t size);

// Prints a heading, and what @format says beside it.
void put_section_title(struct out *out, const char *title, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

// Says how many rows there are past SECTION_ROWS_MAX, if any.
void put_rows_left_out(struct out *out, size_t rows);
