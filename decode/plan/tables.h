// Finds the jump tables of `switch` statements, and what an indirect jump is for.
#pragma once

#include "plan/survey.h"

struct table {
	uint32_t address, end;
	uint32_t op;       // the index of one that refers to it
	uint32_t row_size; // 4 for distances from the table, and 8 for addresses
};

// Marks the ways in that tables give, and joins the parts that they lead to.
// Return: the struct table of each, by address.
GArray *tables_mark(struct survey *survey);

// Where an indirect jump has its target from.
enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_EPILOGUE, // unknown, but the frame has just been left
	ORIGIN_SLOT,     // a word at a fixed address
	ORIGIN_POINTER,  // another word in memory
	ORIGIN_SUM,      // as with a table of distances
	ORIGIN_TABLE,    // a table of addresses that tables_mark() has found
};

enum origin tables_origin(const struct survey *survey, const struct op *jump);
