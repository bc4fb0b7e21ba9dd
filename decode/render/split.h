// How every output shows the split of a time that REC_SCHED gives.
#pragma once

#include "render/json.h"
#include "replay/event.h"

enum split_part {
	SPLIT_CPU,
	SPLIT_SLEEPING,
	SPLIT_RUNNABLE,
	SPLIT_UNKNOWN,
	SPLIT_FAULTS, // from here on, counts
	SPLIT_MAJOR_FAULTS,
	SPLIT_PARTS,
};

uint64_t split_value(struct times times, enum split_part part);

// As JSON and CSV spell it: "cpu_ns", "page_faults"
const char *split_key(enum split_part part);

// Each of these does nothing unless @run was recorded with REC_SCHED.

// Writes a member for each part.
void json_split(struct json *json, const struct run *run, struct times times);

// Appends "(1.20 ms cpu, 200 ms sleeping, 31 page faults)". Shares under 1% are left out.
void split_append(GString *text, const struct run *run, struct times times);
void put_split_note(struct out *out, const struct run *run, struct times times);

// The columns of a table, each with two spaces after it. Return: their width.
size_t put_split_titles(struct out *out, const struct run *run);
size_t put_split_cells(struct out *out, const struct run *run, struct times times);
