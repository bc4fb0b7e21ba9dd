// Where the System V ABI of x86-64 puts arguments and results.
#pragma once

#include "args/types.h"

// A place's registers go by their numbers in an instruction.
#define REGISTER_RAX 0
#define REGISTER_RDX 2

struct word_place {
	enum load_source source; // SOURCES if there is none
	int64_t number;
};

// Where a value lies.
struct place {
	enum {
		PLACE_UNKNOWN,
		PLACE_OPTIMIZED_OUT,
		PLACE_WORDS,  // its first eight bytes are words[0], and the next words[1]
		PLACE_MEMORY, // at `offset` from the address in words[0]
	} kind;
	struct word_place words[2];
	int64_t offset;
};

static inline struct place place_of_word(enum load_source source, int64_t number)
{
	return (struct place){ PLACE_WORDS, { { source, number }, { SOURCES } } };
}

// Hands out places to a function's parameters, in order. It begins as all zeroes.
struct abi {
	unsigned integers, vectors; // registers that are taken
	int64_t stack;              // likewise, in bytes
	bool is_lost;               // a type was in doubt, and so are all places after it
};

// Comes first, for a function that has a result.
struct place abi_result(struct abi *abi, Dwarf_Die *type);
struct place abi_argument(struct abi *abi, Dwarf_Die *type);

// The place of the integer or floating-point argument with this @index, from 0, where a function
// has only integers on the stack.
struct place abi_nth(unsigned index, bool is_float);
