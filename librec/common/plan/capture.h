// A *capture* says where the arguments and the result of one function lie, as a list of *loads*.
// rectrace works them out (decode/args/), and the library carries them out (emit/values.h).
//
// PLAN_CAPTURES is a struct captures_head, the three arrays that it counts, and then the strings.
#pragma once

#include "common/base/bytes.h"

#define LOAD_READS_MAX 8
#define LOAD_STRING_MAX 256

// What is recorded in place of a value.
#define NOT_KNOWN "(not known)"

// Where a load's first word comes from.
enum load_source {
	SOURCE_CONSTANT, // `number`
	SOURCE_REGISTER, // the general one with that number, as in an instruction
	SOURCE_VECTOR,   // the low half of that xmm register
	SOURCE_STACK,    // the address just above the return address
	SOURCES,
};

enum load_form {
	LOAD_UINT,
	LOAD_INT,
	LOAD_FLOAT, // of 32 or 64 bits
	LOAD_BOOL,
	LOAD_POINTER,
	LOAD_STRING, // that the word points to
	LOAD_REMARK, // no value, but the string at `number`
	LOAD_FORMS,
};

// Each read replaces the word by what lies at the word plus an offset. The value is then some bits
// of the word.
struct load {
	int64_t number;
	uint32_t key; // its offset in the strings; in the library, its site
	uint32_t first_enumerator, enumerators;
	uint8_t source, form, shift, bits;
	uint16_t reads;
	uint16_t array_size; // if not 0, the string is an array, at the offset after the reads'
	int32_t offsets[LOAD_READS_MAX + 1];
};

struct enumerator {
	uint64_t value, name; // the name's offset in the strings
};

// A cold part has a capture of its own. That of an import covers its slot.
struct capture {
	uint32_t start, size; // in the file
	uint32_t first_load;
	uint16_t arguments, results; // the loads of these follow one another
	// The function was built with hooks that see no arguments, so trampolines trace it instead.
	uint64_t replaces_hooks;
};

struct captures_head {
	uint32_t captures, loads, enumerators, strings_size;
};

struct captures {
	struct captures_head head;
	struct capture *captures; // by address
	struct load *loads;
	struct enumerator *enumerators; // those of a load are in order of value
	const char *strings;
};

// @captures points into the @size bytes at @bytes, which are aligned to 8.
// Return: false if they are damaged.
bool captures_open(struct captures *captures, void *bytes, size_t size);
// The one that covers @address of the file, or NULL.
const struct capture *captures_find(const struct captures *captures, uint64_t address);
