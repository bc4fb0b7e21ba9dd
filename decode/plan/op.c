// Every instruction of a file comes through here, so Zydis decodes no operands.
#include "plan/op.h"

#define REGISTER_SP 4
#define REGISTER_BP 5

typedef ZydisDecodedInstruction decoded_t;

void op_decoder_init(ZydisDecoder *decoder)
{
	ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
}

static bool is_in_map(const decoded_t *in, ZydisOpcodeMap map)
{
	return in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && in->opcode_map == map;
}

static bool is_conditional_jump(const decoded_t *in)
{
	return (is_in_map(in, ZYDIS_OPCODE_MAP_DEFAULT) && in->opcode >> 4 == 7) ||
	       (is_in_map(in, ZYDIS_OPCODE_MAP_0F) && in->opcode >> 4 == 8);
}

static bool has_memory_operand(const decoded_t *in)
{
	return in->attributes & ZYDIS_ATTRIB_HAS_MODRM && in->raw.modrm.mod != 3;
}

static bool is_based_on_sp(const decoded_t *in)
{
	return has_memory_operand(in) && in->raw.modrm.rm == REGISTER_SP &&
	       in->raw.sib.base == REGISTER_SP &&
	       !(in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && in->raw.rex.B);
}

static enum op_kind kind_of(const decoded_t *in)
{
	bool is_direct = in->raw.imm[0].is_relative;
	bool is_far = in->opcode == 0xff && in->raw.modrm.reg & 1;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return in->opcode == 0x90 || in->opcode == 0x1f ? OP_NOP : OP_PLAIN;
	case ZYDIS_MNEMONIC_ENDBR64:
		return OP_ENDBR;
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? OP_CALL : is_far ? OP_UNKNOWN : OP_CALL_INDIRECT;
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? OP_JUMP : is_far ? OP_UNKNOWN : OP_JUMP_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return in->opcode == 0xc3 ? OP_RETURN : OP_UNKNOWN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return OP_TRAP;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return OP_UNKNOWN;
	default:
		return is_direct ? OP_BRANCH : OP_PLAIN;
	}
}

static unsigned traits_of_mnemonic(const decoded_t *in)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_INT3:
		return TRAIT_PINNED | TRAIT_BREAKPOINT;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_IN:
	case ZYDIS_MNEMONIC_OUT:
		return TRAIT_PINNED;
	case ZYDIS_MNEMONIC_ENDBR64:
		return TRAIT_PINNED | TRAIT_KEEPS_FLAGS;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return TRAIT_MAY_FAULT;
	case ZYDIS_MNEMONIC_ADC:
	case ZYDIS_MNEMONIC_ADCX:
	case ZYDIS_MNEMONIC_ADOX:
	case ZYDIS_MNEMONIC_SBB:
	case ZYDIS_MNEMONIC_RCL:
	case ZYDIS_MNEMONIC_RCR:
	case ZYDIS_MNEMONIC_CMC:
	case ZYDIS_MNEMONIC_LAHF:
		return TRAIT_READS_FLAGS;
	case ZYDIS_MNEMONIC_PUSHFQ:
		return TRAIT_READS_FLAGS | TRAIT_MOVES_SP;
	case ZYDIS_MNEMONIC_POPFQ:
		return TRAIT_MOVES_SP;
	case ZYDIS_MNEMONIC_LEAVE:
		return TRAIT_KEEPS_FLAGS | TRAIT_MOVES_SP | TRAIT_POPS_BASE;
	case ZYDIS_MNEMONIC_POP:
		return TRAIT_KEEPS_FLAGS | TRAIT_MOVES_SP |
		       (in->opcode == 0x5d && !in->raw.rex.B ? TRAIT_POPS_BASE : 0);
	case ZYDIS_MNEMONIC_PUSH:
		return TRAIT_KEEPS_FLAGS | TRAIT_MOVES_SP;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVD:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVUPS:
	case ZYDIS_MNEMONIC_MOVDQA:
	case ZYDIS_MNEMONIC_MOVDQU:
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_NOT:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_NOP:
		return TRAIT_KEEPS_FLAGS;
	default:
		break;
	}
	// The conditional jumps, moves and sets.
	if (is_conditional_jump(in) ||
	    (is_in_map(in, ZYDIS_OPCODE_MAP_0F) && (in->opcode >> 4 == 4 || in->opcode >> 4 == 9)))
		return TRAIT_READS_FLAGS;
	return 0;
}

static unsigned traits_of_stack(const decoded_t *in)
{
	if (!is_in_map(in, ZYDIS_OPCODE_MAP_DEFAULT) || !(in->attributes & ZYDIS_ATTRIB_HAS_MODRM))
		return 0;

	unsigned reg = in->raw.modrm.reg | in->raw.rex.R << 3;
	int other = in->raw.modrm.mod == 3 ? in->raw.modrm.rm | in->raw.rex.B << 3 : -1;

	switch (in->opcode) {
	case 0x81: // arithmetic with a constant, of which the last is cmp
	case 0x83:
		return other == REGISTER_SP && in->raw.modrm.reg != 7 ? TRAIT_MOVES_SP : 0;
	case 0x01: // add and sub
	case 0x29:
		return other == REGISTER_SP ? TRAIT_MOVES_SP : 0;
	case 0x8d: // lea
		return reg == REGISTER_SP ? TRAIT_MOVES_SP : 0;
	case 0x87: // xchg
		return reg == REGISTER_SP || other == REGISTER_SP ? TRAIT_LOADS_SP : 0;
	case 0x89: // mov
		return other != REGISTER_SP ? 0
		       : reg == REGISTER_BP ? TRAIT_MOVES_SP
					    : TRAIT_LOADS_SP;
	case 0x8b:
		return reg != REGISTER_SP     ? 0
		       : other == REGISTER_BP ? TRAIT_MOVES_SP
					      : TRAIT_LOADS_SP;
	default:
		return 0;
	}
}

static void aim(struct op *op, const struct binary *binary, int64_t distance)
{
	uint64_t target = op_end(op) + (uint64_t)distance;

	// From a trampoline, anything outside the file may be too far.
	if (target > binary->end)
		op->traits |= TRAIT_PINNED;
	else
		op->target = (uint32_t)target;
}

static void read_memory_operand(struct op *op, const struct binary *binary, const decoded_t *in)
{
	bool takes = in->mnemonic == ZYDIS_MNEMONIC_LEA;

	if (!in->raw.modrm.mod && in->raw.modrm.rm == REGISTER_BP) {
		op->traits |= takes ? TRAIT_TAKES : TRAIT_ACCESSES;
		op->traits |= in->address_width == 64 ? 0 : TRAIT_PINNED;
		op->field = in->raw.disp.offset;
		aim(op, binary, in->raw.disp.value);
	} else if (is_based_on_sp(in)) {
		op->traits |= in->raw.disp.value < 0 ? TRAIT_RED_ZONE : 0;
	} else {
		op->traits |= takes ? 0 : TRAIT_MAY_FAULT;
		if (!binary->is_fixed || in->raw.disp.size != 32 ||
		    (uint64_t)in->raw.disp.value < binary->loads[0].address ||
		    (uint64_t)in->raw.disp.value >= binary->end)
			return;
		op->target = (uint32_t)in->raw.disp.value;
		op->traits |= in->raw.modrm.rm == REGISTER_SP && in->raw.sib.scale == 3
				      ? TRAIT_INDEXES
				      : TRAIT_CONSTANT;
	}
}

static void read_constant(struct op *op, const struct binary *binary, const decoded_t *in)
{
	uint64_t value = in->raw.imm[0].value.u;

	if (in->raw.imm[0].size < 32 || value < binary->loads[0].address || value >= binary->end ||
	    (in->mnemonic != ZYDIS_MNEMONIC_MOV && in->mnemonic != ZYDIS_MNEMONIC_PUSH))
		return;
	if (op->target) {
		op->traits |= binary_has_code_at(binary, value) ? TRAIT_ENDS_IN_POINTER : 0;
		return;
	}
	op->target = (uint32_t)value;
	op->traits |= TRAIT_CONSTANT;
}

struct op op_decode(const ZydisDecoder *decoder, const struct binary *binary, struct stretch code)
{
	struct op op = { code.address, .to = NO_OP, .traits = TRAIT_PINNED, .size = 1,
			 .kind = OP_UNKNOWN };
	decoded_t in;

	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder, NULL, code.bytes.data,
						      code.bytes.size, &in)))
		return op;
	op.size = in.length;
	op.kind = kind_of(&in);
	op.traits = (uint16_t)(traits_of_mnemonic(&in) | traits_of_stack(&in));
	if (in.raw.imm[0].is_relative)
		aim(&op, binary, in.raw.imm[0].value.s);
	else if (op.kind != OP_NOP && has_memory_operand(&in))
		read_memory_operand(&op, binary, &in);
	if (binary->is_fixed)
		read_constant(&op, binary, &in);
	if (op.kind == OP_CALL_INDIRECT || op.kind == OP_JUMP_INDIRECT)
		op.field = in.raw.modrm.offset;
	else if (op.kind == OP_BRANCH)
		op.field = in.raw.imm[0].offset;
	// `loop`, `jrcxz` and `xbegin` have no opposite. A moved call pushes before it reads.
	if (op.kind == OP_TRAP || op.kind == OP_UNKNOWN ||
	    (op.kind == OP_BRANCH && !is_conditional_jump(&in)) ||
	    (op.kind == OP_CALL_INDIRECT && is_based_on_sp(&in)))
		op.traits |= TRAIT_PINNED;
	return op;
}
