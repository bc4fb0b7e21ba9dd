// Finding calls and jumps in the machine code of an ELF file: x86-64, AArch64 and RISC-V.
#pragma once

#include "common/elf/elf.h"

enum call_form {
	CALL_DIRECT,   // `target` is the address called
	CALL_SLOT,     // `target` is where that address is stored
	CALL_REGISTER, // there is no telling where it goes
};

struct machine_call {
	enum call_form form;
	uint32_t size;
	uint64_t target;
};

enum flow {
	FLOW_ON,   // to the next instruction, as a call does too
	FLOW_JUMP, // perhaps to `target`
	FLOW_AWAY, // a return, a trap, a jump through a register, or an unknown instruction
};

struct instruction {
	enum flow flow;
	uint32_t size; // unless FLOW_AWAY
	uint64_t target;
};

struct machine {
	uint16_t id;   // EM_X86_64 and so on
	uint32_t step; // between the places where an instruction may begin

	// In all of these, @code is what the file holds from @address on.

	// Bytes inside an x86-64 instruction may read as a call too, so check where it leads.
	bool (*call_at)(struct text code, uint64_t address, struct machine_call *call);
	// Where the linker's stub keeps its target, or 0 if this is no stub.
	uint64_t (*stub_slot)(struct text code, uint64_t address);
	// Whether the first instruction does nothing, or only jumps.
	bool (*is_idle)(struct text code);
	// An instruction must begin at @address.
	struct instruction (*instruction_at)(struct text code, uint64_t address);
	// Whether the first instruction loads a 64-bit *@value, as the large code model does for
	// each call. NULL where that model calls as the others do.
	bool (*constant_at)(struct text code, uint64_t *value);
};

// NULL for any other processor.
const struct machine *machine_of(const struct elf_file *elf);
