#include "symbols/machine.h"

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

	at += number_at(code, at, 1) == 0xf2; // bnd
	return number_at(code, at, 2) == 0x25ff ? x86_relative(code, address, at + 6) : 0;
}

static bool x86_is_idle(struct text code)
{
	uint32_t op = number_at(code, 0, 1);

	return op == 0x90 || op == 0xe9 || op == 0xeb;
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

// The address that auipc and the instruction after it make.
static uint64_t riscv_pair(struct text code, uint64_t address)
{
	return address + extend_sign(number_at(code, 0, 4) & 0xfffff000, 32) +
	       extend_sign(number_at(code, 4, 4) >> 20, 12);
}

static bool riscv_call_at(struct text code, uint64_t address, struct machine_call *call)
{
	uint32_t word = number_at(code, 0, 4);
	uint32_t offset = field(word, 31, 1) << 20 | field(word, 12, 8) << 12 |
			  field(word, 20, 1) << 11 | field(word, 21, 10) << 1;

	if ((word & 0xfff) == 0x0ef) // jal ra
		return found(call, CALL_DIRECT, 4, address + extend_sign(offset, 21));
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

const struct machine *machine_of(const struct elf_file *elf)
{
	static const struct machine machines[] = {
		{ EM_X86_64, 1, x86_call_at, x86_stub_slot, x86_is_idle },
		{ EM_AARCH64, 4, arm_call_at, arm_stub_slot, arm_is_idle },
		{ EM_RISCV, 2, riscv_call_at, riscv_stub_slot, riscv_is_idle },
	};
	uint32_t id = number_at(elf->bytes, offsetof(Elf64_Ehdr, e_machine), 2);

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].id == id)
			return &machines[i];
	return NULL;
}
