// A function's *signature*: the names and types of its parameters and result, and where each lies
// as the function begins or returns. A place that is in any doubt is PLACE_UNKNOWN.
#pragma once

#include "args/abi.h"

struct variable {
	char *name;
	Dwarf_Die type;
	struct place place;
};

struct signature {
	GArray *variables; // of struct variable. The result, if there is one, is the last
	bool follows_abi;  // for sure. A compiler may pass a local function's values as it likes
};

// What the symbol table says of a function.
struct linkage {
	uint64_t address;
	bool is_global;
	bool is_clone; // such as f.isra.0 or f.part.0
};

// Return: false if DWARF has no more than the function's name, as with -g1.
bool signature_init(struct signature *signature, Dwarf_Die *function, struct linkage linkage);
void signature_deinit(struct signature *signature);
