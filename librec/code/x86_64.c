// Just enough of x86-64 to read the instructions around a hook.
#include "code/arch.h"
#include "code/x86_64_length.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MODRM_CALL_RIP 0x15
#define OP_NOP 0x90
#define OP_RETURN 0xc3
#define OP_ADDRESS_SIZE 0x67 // pads a call that the linker has made direct

static struct cursor code_at(const struct module *module, uintptr_t address)
{
	return cursor_of(image_bytes(&module->image, address));
}

static bool skip(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return size <= code->left && !memcmp(code->at, bytes, size) && cursor_take(code, size).size;
}

static int64_t take_signed(struct cursor *code, size_t size)
{
	struct text bytes = cursor_take(code, size);
	int32_t value = 0;

	if (bytes.size == 1)
		return (int8_t)bytes.data[0];
	table_get(bytes, 0, &value, sizeof(value));
	return value;
}

static uint8_t take_byte(struct cursor *code)
{
	return (uint8_t)take_signed(code, 1);
}

// An offset from the end of the instruction.
static uintptr_t take_relative(struct cursor *code, size_t size)
{
	int64_t offset = take_signed(code, size);

	return (uintptr_t)code->at + (uintptr_t)offset;
}

static uintptr_t load_pointer(const struct module *module, uintptr_t slot)
{
	uintptr_t value = 0;

	table_get(image_bytes(&module->image, slot), 0, &value, sizeof(value));
	return value;
}

// A call, whether it is switched on or off.
static bool take_call(const struct module *module, struct cursor *code, struct call_switch *call)
{
	uint8_t *byte = (uint8_t *)code->at;
	uint8_t op = take_byte(code);

	if (op == OP_CALL || op == OP_JUMP || op == OP_TEST_EAX) {
		*call = (struct call_switch){ byte, OP_CALL, OP_TEST_EAX, take_relative(code, 4) };
		if (module_has_thunk_at(module, call->target))
			call->on = OP_JUMP;
		return !code->failed && (op == call->on || op == call->off);
	}
	if ((op != OP_INDIRECT && op != OP_TEST_MEMORY) || take_byte(code) != MODRM_CALL_RIP)
		return false;
	*call = (struct call_switch){ byte, OP_INDIRECT, OP_TEST_MEMORY,
				      load_pointer(module, take_relative(code, 4)) };
	return !code->failed;
}

// Lists the calls in @code that begin with @op.
static void list_calls(struct module *module, struct text code, uint8_t op)
{
	size_t size = op == OP_CALL ? 5 : 6, known = 0;

	for (const char *at = code.data;
	     (at = memchr(at, op, (size_t)(code.data + code.size - at))); at++) {
		size_t offset = (size_t)(at - code.data);
		struct cursor cur = cursor_of((struct text){ at, code.size - offset });
		struct call_switch call;

		if ((op == OP_INDIRECT && (cur.left < size || at[1] != MODRM_CALL_RIP)) ||
		    !take_call(module, &cur, &call) ||
		    module_hook_at(module, call.target) == HOOK_KINDS)
			continue;
		if (!x86_is_boundary(code, known, offset) &&
		    !(offset > known && at[-1] == OP_ADDRESS_SIZE &&
		      x86_is_boundary(code, known, offset - 1)))
			continue;
		known = offset + size;
		buffer_put(&module->calls,
			   &(struct listed_call){ (uint32_t)((uintptr_t)at - module->start),
						  (uint8_t)size,
						  module_hook_at(module, call.target) },
			   sizeof(struct listed_call));
	}
}

void arch_list_calls(struct module *module)
{
	for (size_t i = 0; i < module->image.segment_count && module->size <= INT32_MAX; i++) {
		const Elf64_Phdr *segment = &module->image.segments[i];
		struct text code = image_bytes(&module->image, module->bias + segment->p_vaddr);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !code.size)
			continue;
		list_calls(module, code, OP_CALL);
		list_calls(module, code, OP_INDIRECT);
	}
}

bool arch_call_before(const struct module *module, uintptr_t address, struct call_switch *call)
{
	for (size_t size = 5; size <= 6; size++) {
		struct cursor code = code_at(module, address - size);

		if (!take_call(module, &code, call) || (uintptr_t)code.at != address)
			continue;

		uintptr_t slot = arch_stub_slot(module, call->target);

		if (slot)
			call->target = load_pointer(module, slot);
		return true;
	}
	return false;
}

uintptr_t arch_entry_point(const struct module *module, uintptr_t address)
{
	struct cursor code = code_at(module, address);
	struct call_switch call;

	skip(&code, ENDBR64);
	while (skip(&code, "\x90")) // from -fpatchable-function-entry
		;
	skip(&code, "\x41\x52"); // push %r10
	if (!skip(&code, "\x67"))
		skip(&code, "\x90");
	if (take_call(module, &code, &call) &&
	    (module_hook_at(module, call.target) == HOOK_ENTER || call.on == OP_JUMP))
		return (uintptr_t)code.at;
	return 0;
}

bool arch_pops_chain(const struct module *module, uintptr_t address)
{
	struct cursor code = code_at(module, address);

	skip(&code, "\x90");            // pads a call that the linker has made direct
	return skip(&code, "\x41\x5a"); // pop %r10
}

// The operand of `jmp *...`, after its ModRM byte.
static void take_operand(struct cursor *code, uint8_t rex, uint8_t modrm, struct jump *jump)
{
	uint8_t mode = modrm >> 6, base = modrm & 7;

	jump->through_memory = mode != 3;
	if (mode == 0 && base == 5) {
		jump->offset = (int64_t)take_relative(code, 4);
		return;
	}
	if (mode != 3 && base == REGISTER_SP) {
		uint8_t sib = take_byte(code);
		uint8_t index = (uint8_t)((sib >> 3 & 7) | (rex & 2) << 2);

		jump->index = index == REGISTER_SP ? NO_REGISTER : index;
		jump->scale = (uint8_t)(1 << (sib >> 6));
		base = sib & 7;
	}
	if (mode != 0 || base != 5)
		jump->base = (uint8_t)(base | (rex & 1) << 3);
	if (mode == 1)
		jump->offset = take_signed(code, 1);
	else if (mode == 2 || jump->base == NO_REGISTER)
		jump->offset = take_signed(code, 4);
}

static bool take_jump(struct cursor *code, struct jump *jump)
{
	*jump = (struct jump){ .base = NO_REGISTER, .index = NO_REGISTER };
	skip(code, "\x3e"); // notrack
	skip(code, "\xf2"); // bnd

	uint8_t op = take_byte(code), rex = 0;

	if ((op & 0xf0) == 0x40) {
		rex = op;
		op = take_byte(code);
	}
	if (op == 0xe9 || op == 0xeb) {
		jump->offset = (int64_t)take_relative(code, op == 0xe9 ? 4 : 1);
		return !code->failed;
	}

	uint8_t modrm = take_byte(code);

	if (op != OP_INDIRECT || (modrm >> 3 & 7) != 4)
		return false;
	take_operand(code, rex, modrm, jump);
	return !code->failed;
}

bool arch_jump_at(const struct module *module, uintptr_t address, struct jump *jump)
{
	struct cursor code = code_at(module, address);

	skip(&code, "\x90"); // pads a call that the linker has made direct
	return take_jump(&code, jump);
}

// The address in a jump that involves no register, if it is of the kind that is asked for.
static uintptr_t take_fixed_jump(struct cursor *code, bool through_memory)
{
	struct jump jump;

	if (!take_jump(code, &jump) || jump.base != NO_REGISTER || jump.index != NO_REGISTER)
		return 0;
	return jump.through_memory == through_memory ? (uintptr_t)jump.offset : 0;
}

uintptr_t arch_stub_slot(const struct module *module, uintptr_t address)
{
	struct cursor code = code_at(module, address);

	skip(&code, ENDBR64);
	return take_fixed_jump(&code, true);
}

uintptr_t arch_adjustor_target(const struct module *module, uintptr_t address)
{
	struct cursor code = code_at(module, address);

	skip(&code, ENDBR64);
	if (skip(&code, "\x48\x83\xef")) // sub $imm8, %rdi
		cursor_take(&code, 1);
	else if (skip(&code, "\x48\x81\xef")) // sub $imm32, %rdi
		cursor_take(&code, 4);
	return take_fixed_jump(&code, false);
}

// GCC ends it with `ud2`, after assembly that returns or jumps away.
bool arch_is_naked(const struct module *module, uintptr_t address, size_t size)
{
	struct text body = text_slice(image_bytes(&module->image, address), 0, size);
	struct call_switch call;
	bool branches = false;
	size_t last = 0;

	if (body.size < 2 || memcmp(body.data + size - 2, "\x0f\x0b", 2) != 0)
		return false;
	for (size_t at = 0; at < size - 2; at += x86_length(text_slice(body, at, size - at))) {
		uint8_t op = (uint8_t)body.data[at];

		last = op == OP_NOP ? last : at;
		branches |=
			(op & 0xf0) == 0x70 || (op == 0x0f && (body.data[at + 1] & 0xf0) == 0x80);
	}
	if (arch_call_before(module, address + last, &call) &&
	    address + last != arch_entry_point(module, address) &&
	    (call.on == OP_JUMP || module_hook_at(module, call.target) == HOOK_EXIT))
		return false;
	return (uint8_t)body.data[last] == OP_RETURN ||
	       (!branches && last > 5 && arch_jump_at(module, address + last, &(struct jump){ 0 }));
}

uint8_t *arch_naked_prologue(const struct module *module, const struct listed_call *call)
{
	uintptr_t site = module->start + call->offset, function;
	struct cursor lea = code_at(module, site - 7), mov = code_at(module, site - 5);

	if (call->hook != HOOK_PORTABLE_ENTER)
		return NULL;
	if (skip(&lea, "\x48\x8d\x3d")) // lea function(%rip), %rdi
		function = take_relative(&lea, 4);
	else if (skip(&mov, "\xbf")) // mov $function, %edi
		function = (uintptr_t)take_signed(&mov, 4);
	else
		return NULL;

	struct cursor code = code_at(module, site - function <= 16 ? function : 0);

	skip(&code, ENDBR64);

	uint8_t *start = (uint8_t *)code.at;

	// Any other function aligns the stack before it loads its return address.
	return skip(&code, "\x48\x8b\x75\x08") || skip(&code, "\x48\x8b\x74\x24\x08") ? start
										      : NULL;
}
