// An *op* is one instruction, with what the planner knows of it and means to do with it.
#pragma once

#include <Zydis/Zydis.h>

#include "plan/binary.h"

#define NO_OP UINT32_MAX

enum op_kind {
	OP_PLAIN,
	OP_NOP,
	OP_ENDBR,
	OP_BRANCH, // a conditional jump
	OP_CALL,
	OP_CALL_INDIRECT,
	// The next op does not run after any of these.
	OP_JUMP,
	OP_JUMP_INDIRECT,
	OP_RETURN,
	OP_TRAP,
	OP_PADDING, // a nop or an int3 that nothing reaches
	OP_UNKNOWN, // no instruction, or none that a compiler makes
};

enum op_trait {
	TRAIT_PINNED = 1 << 0, // it cannot be moved
	TRAIT_MAY_FAULT = 1 << 1,
	TRAIT_READS_FLAGS = 1 << 2,
	TRAIT_KEEPS_FLAGS = 1 << 3,
	TRAIT_MOVES_SP = 1 << 4,
	TRAIT_LOADS_SP = 1 << 5, // from anywhere but the frame pointer
	TRAIT_POPS_BASE = 1 << 6,
	TRAIT_RED_ZONE = 1 << 7,
	TRAIT_BREAKPOINT = 1 << 8,
	TRAIT_ENDS_IN_POINTER = 1 << 9, // beside its target it has a constant, which is in the code
	TRAIT_STRADDLES = 1 << 14,      // a patch there could not be taken out while threads run
	// What its target is, if it is no direct jump or call:
	TRAIT_ACCESSES = 1 << 10, // memory that it reads or writes, relative to itself
	TRAIT_TAKES = 1 << 11,    // an address that it works out, relative to itself
	TRAIT_CONSTANT = 1 << 12, // a number that may be an address, in a file that is fixed
	TRAIT_INDEXES = 1 << 13,  // an array of words there, in such a file
};

// The ways in. Control also comes to an op from the one before it.
enum op_way {
	WAY_BRANCH = 1, // by a direct jump, which can be moved and aimed elsewhere
	WAY_FIXED = 2,  // in any other way
};

enum op_role {
	ROLE_ENTER = 1 << 0,
	ROLE_EXIT = 1 << 1,
	ROLE_LANDING = 1 << 2,
	ROLE_DIVERT = 1 << 3,
	ROLE_IMPORT = 1 << 4, // it jumps or calls through the slot of an import that is traced
	ROLE_FEEDS = 1 << 5,  // it leads to a copy, and so must be in a window
	ROLE_COPY = 1 << 6,   // it is in a run that has a trampoline, but no patch
	ROLE_HOP = 1 << 7,    // it is in a run whose patch is a hop
	ROLE_HOSTS = 1 << 8,  // it is in a window whose spare bytes a hop leads to
	ROLE_FIRST = 1 << 9,  // it begins a window
	ROLE_MOVED = 1 << 10, // it is in a window
	ROLE_LOAD = 1 << 11,  // see plan/loads.h
	ROLE_INNER = 1 << 12, // it lies in a patch, and the jumps to it are moved
};

struct op {
	uint32_t address;
	uint32_t target; // an address, or 0
	// The index of the op that a direct jump or call goes to, or NO_OP. Its own, if it reads a
	// jump table of addresses.
	uint32_t to;
	uint32_t part; // the index of the part that it is in
	uint16_t traits, roles;
	uint8_t size;
	uint8_t field; // the offset of its distance to the target; in an indirect jump or call, of
		       // ModRM
	uint8_t kind : 4;
	uint8_t frame : 2; // enum frame_state
	uint8_t ways : 2;
};

void op_decoder_init(ZydisDecoder *decoder);
// Reads the op at the start of @code, which is not empty.
struct op op_decode(const ZydisDecoder *decoder, const struct binary *binary, struct stretch code);

static inline bool op_goes_on(const struct op *op)
{
	return op->kind < OP_JUMP;
}

static inline bool op_is_call(const struct op *op)
{
	return op->kind == OP_CALL || op->kind == OP_CALL_INDIRECT;
}

static inline bool op_is_direct_jump(const struct op *op)
{
	return op->kind == OP_JUMP || op->kind == OP_BRANCH;
}

// Whether it is what linkers and assemblers fill room with.
static inline bool op_is_filler(const struct op *op)
{
	return op->kind == OP_NOP || op->traits & TRAIT_BREAKPOINT;
}

static inline uint32_t op_end(const struct op *op)
{
	return op->address + op->size;
}
