// Reads .eh_frame, for the bounds of code and the state of its stack, and the tables of landing
// pads.
#pragma once

#include "plan/binary.h"

// Where the return address is, before an instruction runs.
enum frame_state {
	FRAME_NONE,    // on top of the stack
	FRAME_BY_SP,   // at a fixed distance from there
	FRAME_BY_BASE, // found by another register
	FRAME_ODD,     // not in its place, or not known
};

// An FDE, with what it needs of its CIE.
struct unwind_entry {
	uint32_t start, end;
	uint32_t landing_table; // its address, or 0
	bool is_signal_frame;
	uint64_t code_factor, data_factor;
	struct text first_rules, rules;
};

// Return: the struct unwind_entry of all code, by address. They may overlap.
GArray *unwind_list(const struct binary *binary);

struct unwind_row {
	uint64_t base, offset; // the register and the distance that give the frame's address
	bool has_return_address;
};

// Runs the rules of one entry.
struct unwind_reader {
	const struct unwind_entry *entry;
	struct cursor rules;
	uint64_t next; // the address from which the rules that are left apply
	struct unwind_row row, first, saved[8];
	size_t saved_count;
};

void unwind_reader_init(struct unwind_reader *reader, const struct unwind_entry *entry);
// @address may not be lower than the last.
enum frame_state unwind_reader_at(struct unwind_reader *reader, uint32_t address);

// Appends to @pads, of uint32_t, a landing pad or 0 for each row of the table of @entry.
// Return: false if the table cannot be read.
bool unwind_list_landings(const struct binary *binary, const struct unwind_entry *entry,
			  GArray *pads);
