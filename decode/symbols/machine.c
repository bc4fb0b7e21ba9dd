#include "symbols/machine.h"

#include <Zydis/Zydis.h>

// The little-endian number of @size bytes at @offset. What is past the end reads as zero.
static uint32_t number_at(struct text code, size_t offset, size_t size)
{
	struct text bytes = text_slice(code, offset, size);
	uint32_t number = 0;

	if (bytes.size)
		memcpy(&number, bytes.data, size);
	return number;
}

static uint32_t field(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((1u << count) - 1);
}

static uint64_t extend_sign(uint64_t value, unsigned bits)
{
	uint64_t sign = 1ull << (bits - 1);

	return (value ^ sign) - sign;
}

static bool found(struct machine_call *call, enum call_form form, uint32_t size, uint64_t target)
{
	*call = (struct machine_call){ form, size, target };
	return true;
}

// The address that an instruction of @size bytes ends with, relative to its end.
static uint64_t x86_relative(struct text code, uint64_t address, size_t size)
{
	return address + size + extend_sign(number_at(code, size - 4, 4), 32);
}

static bool x86_call_at(struct text code, uint64_t address, struct machine_call *call)
{
	uint32_t start = number_at(code, 0, 2);

	if ((start & 0xff) == 0xe8)
		return found(call, CALL_DIRECT, 5, x86_relative(code, address, 5));
	// The linker pads a call through a slot that it has made direct.
	if (start == 0xe867)
		return found(call, CALL_DIRECT, 6, x86_relative(code, address, 6));
	if (start == 0x15ff)
		return found(call, CALL_SLOT, 6, x86_relative(code, address, 6));
	return (start & 0xf8ff) == 0xd0ff && found(call, CALL_REGISTER, 2, 0);
}

static uint64_t x86_stub_slot(struct text code, uint64_t address)
{
	size_t at = number_at(code, 0, 4) == 0xfa1e0ff3 ? 4 : 0; // endbr64

	at += number_at(code, at, 2) == 0xbb41 ? 6 : 0; // mold's mov $INDEX, %r11d
	at += number_at(code, at, 1) == 0xf2;           // bnd
	return number_at(code, at, 2) == 0x25ff ? x86_relative(code, address, at + 6) : 0;
}

static bool x86_constant_at(struct text code, uint64_t *value)
{
	*value = (uint64_t)number_at(code, 6, 4) << 32 | number_at(code, 2, 4);
	return (number_at(code, 0, 2) & 0xf8fe) == 0xb848; // movabs
}

static bool x86_is_idle(struct text code)
{
	uint32_t op = number_at(code, 0, 1);

	return op == 0x90 || op == 0xe9 || op == 0xeb;
}

static struct instruction x86_instruction_at(struct text code, uint64_t address)
{
	ZydisDecodedInstruction found;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &found)))
		return (struct instruction){ FLOW_AWAY };

	ZydisInstructionCategory category = found.meta.category;

	if (found.raw.imm[0].is_relative && category != ZYDIS_CATEGORY_CALL)
		return (struct instruction){ FLOW_JUMP, found.length,
					     address + found.length + found.raw.imm[0].value.u };
	if (category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET ||
	    found.mnemonic == ZYDIS_MNEMONIC_INT3 || found.mnemonic == ZYDIS_MNEMONIC_HLT ||
	    (found.mnemonic >= ZYDIS_MNEMONIC_UD0 && found.mnemonic <= ZYDIS_MNEMONIC_UD2))
		return (struct instruction){ FLOW_AWAY };
	return (struct instruction){ FLOW_ON, found.length };
}

static bool arm_call_at(struct text code, uint64_t address, struct machine_call *call)
{
	uint32_t word = number_at(code, 0, 4);

	if (word >> 26 == 0x25) // bl
		return found(call, CALL_DIRECT, 4,
			     address + 4 * extend_sign(field(word, 0, 26), 26));
	return (word & 0xfffffc1f) == 0xd63f0000 && found(call, CALL_REGISTER, 4, 0); // blr
}

static uint64_t arm_stub_slot(struct text code, uint64_t address)
{
	size_t at = number_at(code, 0, 4) == 0xd503245f ? 4 : 0; // bti c
	uint32_t page = number_at(code, at, 4), load = number_at(code, at + 4, 4);

	// adrp x16, PAGE; ldr x17, [x16, OFFSET]
	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	return ((address + at) & ~0xfffull) +
	       (extend_sign(field(page, 5, 19) << 2 | field(page, 29, 2), 21) << 12) +
	       8ull * field(load, 10, 12);
}

static bool arm_is_idle(struct text code)
{
	uint32_t word = number_at(code, 0, 4);

	return word == 0xd503201f || word >> 26 == 0x05; // nop, b
}

static struct instruction arm_instruction_at(struct text code, uint64_t address)
{
	uint32_t word = number_at(code, 0, 4);
	uint64_t offset;

	if (word >> 26 == 0x05) // b
		offset = extend_sign(field(word, 0, 26), 26);
	else if (word >> 24 == 0x54 || field(word, 25, 6) == 0x1a) // b.cond, cbz, cbnz
		offset = extend_sign(field(word, 5, 19), 19);
	else if (field(word, 25, 6) == 0x1b) // tbz, tbnz
		offset = extend_sign(field(word, 5, 14), 14);
	else if ((word >> 25 == 0x6b && !field(word, 21, 1)) || word >> 21 == 0x6a1) // br, ret, brk
		return (struct instruction){ FLOW_AWAY };
	else
		return (struct instruction){ FLOW_ON, 4 };
	return (struct instruction){ FLOW_JUMP, 4, address + 4 * offset };
}

// The address that auipc and the instruction after it make.
static uint64_t riscv_pair(struct text code, uint64_t address)
{
	return address + extend_sign(number_at(code, 0, 4) & 0xfffff000, 32) +
	       extend_sign(number_at(code, 4, 4) >> 20, 12);
}

static uint64_t riscv_jal_offset(uint32_t word)
{
	return extend_sign(field(word, 31, 1) << 20 | field(word, 12, 8) << 12 |
				   field(word, 20, 1) << 11 | field(word, 21, 10) << 1,
			   21);
}

static bool riscv_call_at(struct text code, uint64_t address, struct machine_call *call)
{
	uint32_t word = number_at(code, 0, 4);

	if ((word & 0xfff) == 0x0ef) // jal ra
		return found(call, CALL_DIRECT, 4, address + riscv_jal_offset(word));
	if ((word & 0xfff) == 0x097 && (number_at(code, 4, 4) & 0xfffff) == 0x080e7) // jalr ra
		return found(call, CALL_DIRECT, 8, riscv_pair(code, address));
	return (word & 0xf07f) == 0x9002 && field(word, 7, 5) && found(call, CALL_REGISTER, 2, 0);
}

static uint64_t riscv_stub_slot(struct text code, uint64_t address)
{
	// auipc t3, HIGH; ld t3, LOW(t3)
	if ((number_at(code, 0, 4) & 0xfff) != 0xe17 ||
	    (number_at(code, 4, 4) & 0xfffff) != 0xe3e03)
		return 0;
	return riscv_pair(code, address);
}

static bool riscv_is_idle(struct text code)
{
	uint32_t half = number_at(code, 0, 2);

	return half == 0x0001 || (half & 0xe003) == 0xa001 || (half & 0xfff) == 0x06f; // nop, j
}

static struct instruction riscv_instruction_at(struct text code, uint64_t address)
{
	uint32_t word = number_at(code, 0, 4), size = (word & 3) == 3 ? 4 : 2;
	uint64_t offset;

	if ((word & 0xfff) == 0x06f) // j
		offset = riscv_jal_offset(word);
	else if ((word & 0x7f) == 0x63) // beq and the like
		offset = extend_sign(field(word, 31, 1) << 12 | field(word, 7, 1) << 11 |
					     field(word, 25, 6) << 5 | field(word, 8, 4) << 1,
				     13);
	else if ((word & 0xe003) == 0xa001) // c.j
		offset = extend_sign(field(word, 12, 1) << 11 | field(word, 8, 1) << 10 |
					     field(word, 9, 2) << 8 | field(word, 6, 1) << 7 |
					     field(word, 7, 1) << 6 | field(word, 2, 1) << 5 |
					     field(word, 11, 1) << 4 | field(word, 3, 3) << 1,
				     12);
	else if ((word & 0xc003) == 0xc001) // c.beqz, c.bnez
		offset = extend_sign(field(word, 12, 1) << 8 | field(word, 5, 2) << 6 |
					     field(word, 2, 1) << 5 | field(word, 10, 2) << 3 |
					     field(word, 3, 2) << 1,
				     9);
	else if ((word & 0xfff) == 0x067 || (word & 0xf07f) == 0x8002 || (word & 0xffff) == 0x9002)
		return (struct instruction){ FLOW_AWAY }; // jr, c.jr, c.ebreak
	else
		return (struct instruction){ FLOW_ON, size };
	return (struct instruction){ FLOW_JUMP, size, address + offset };
}

const struct machine *machine_of(const struct elf_file *elf)
{
	static const struct machine machines[] = {
		{ EM_X86_64, 1, x86_call_at, x86_stub_slot, x86_is_idle, x86_instruction_at,
		  x86_constant_at },
		{ EM_AARCH64, 4, arm_call_at, arm_stub_slot, arm_is_idle, arm_instruction_at },
		{ EM_RISCV, 2, riscv_call_at, riscv_stub_slot, riscv_is_idle,
		  riscv_instruction_at },
	};
	uint32_t id = number_at(elf->bytes, offsetof(Elf64_Ehdr, e_machine), 2);

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].id == id)
			return &machines[i];
	return NULL;
}
