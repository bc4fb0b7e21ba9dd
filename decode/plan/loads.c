#include "plan/loads.h"

#define LOAD_SIZE 7
#define STEPS_AN_OP 16       // on average, over the whole file
#define KEPT_BY_CALLS 0xf028 // rbx, rbp and r12 to r15

// A set of registers has a bit for each. The *holders* are those that may hold the loaded value.
struct visit {
	uint32_t load; // the address of the one that last came to this op
	uint16_t holders;
};

struct follower {
	struct survey *survey;
	ZydisDecoder decoder;
	struct visit *visits; // by op
	GPtrArray *pending;
	int64_t steps_left;
	const struct op *load;
	bool is_called;
};

static unsigned bit_of(ZydisRegister part)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? 1u << (whole - ZYDIS_REGISTER_RAX)
		       : 0;
}

// Makes @holders those after @op. Return: false if it does more with the value than copy or call
// it.
static bool apply(struct follower *follower, const struct op *op, unsigned *holders)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	unsigned read = 0, overwritten = 0, first = 0;
	ZydisDecodedInstruction in;

	if (op->kind == OP_NOP)
		return true;
	if (op->kind == OP_UNKNOWN ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&follower->decoder,
					       survey_bytes_of(follower->survey, op), op->size, &in,
					       operands)))
		return false;
	for (const ZydisDecodedOperand *each = operands; each < operands + in.operand_count;
	     each++) {
		unsigned bit =
			each->type == ZYDIS_OPERAND_TYPE_REGISTER ? bit_of(each->reg.value) : 0;

		if (each->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    *holders & (bit_of(each->mem.base) | bit_of(each->mem.index)))
			return false;
		first = each == operands ? bit : first;
		*(each->size >= 32 && each->actions == ZYDIS_OPERAND_ACTION_WRITE ? &overwritten
										  : &read) |= bit;
	}

	bool is_between_registers = in.attributes & ZYDIS_ATTRIB_HAS_MODRM && in.raw.modrm.mod == 3;

	if (!(*holders & read)) {
		*holders &= ~overwritten;
	} else if (op->kind == OP_CALL_INDIRECT || op->kind == OP_JUMP_INDIRECT) {
		follower->is_called = true;
		*holders &= ~first | KEPT_BY_CALLS;
	} else if (is_between_registers && in.mnemonic == ZYDIS_MNEMONIC_MOV &&
		   in.operand_width == 64) {
		*holders |= first;
	} else if (is_between_registers && in.mnemonic == ZYDIS_MNEMONIC_XOR && read == first &&
		   in.operand_width >= 32) {
		*holders &= ~first;
	} else {
		return false;
	}
	return true;
}

static void go_to(struct follower *follower, struct op *op, unsigned holders)
{
	struct visit *visit = &follower->visits[op - follower->survey->ops];

	if (visit->load != follower->load->address)
		*visit = (struct visit){ follower->load->address };
	if (holders & ~visit->holders)
		g_ptr_array_add(follower->pending, op);
	visit->holders |= holders;
}

// Goes on to the ops that may come after @op. Return: false if other code may see the value.
static bool go_on(struct follower *follower, struct op *op, unsigned holders)
{
	struct survey *survey = follower->survey;
	struct part *leader = part_leader(survey_part_of(survey, op));

	if (!holders)
		return true;
	if (op->kind == OP_RETURN || op->kind == OP_JUMP_INDIRECT ||
	    (op_is_call(op) && holders & ~KEPT_BY_CALLS))
		return false;
	if (op_is_direct_jump(op)) {
		if (op->to == NO_OP ||
		    part_leader(survey_part_of(survey, &survey->ops[op->to])) != leader)
			return false;
		go_to(follower, &survey->ops[op->to], holders);
	}
	if (op_goes_on(op) && op[1].part == op->part)
		go_to(follower, op + 1, holders);
	return op_is_call(op) || !op_goes_on(op) || op[1].part == op->part;
}

static bool is_only_called(struct follower *follower, struct op *load)
{
	const uint8_t *bytes = survey_bytes_of(follower->survey, load);

	follower->load = load;
	follower->is_called = false;
	g_ptr_array_set_size(follower->pending, 0);
	if (!go_on(follower, load, 1u << ((bytes[2] >> 3 & 7) | (bytes[0] & 4) << 1)))
		return false;
	while (follower->pending->len) {
		struct op *op =
			g_ptr_array_steal_index(follower->pending, follower->pending->len - 1);
		unsigned holders = follower->visits[op - follower->survey->ops].holders;

		if (--follower->steps_left < 0 || !apply(follower, op, &holders) ||
		    !go_on(follower, op, holders))
			return false;
	}
	return follower->is_called;
}

// mov SLOT(%rip), %REGISTER
static bool is_load(const struct survey *survey, const struct op *op, GHashTable *slots)
{
	if (op->size != LOAD_SIZE || !(op->traits & TRAIT_ACCESSES) ||
	    !g_hash_table_contains(slots, GUINT_TO_POINTER(op->target)))
		return false;

	const uint8_t *bytes = survey_bytes_of(survey, op);

	return (bytes[0] & 0xf8) == 0x48 && bytes[1] == 0x8b && !(op->traits & TRAIT_LOADS_SP);
}

void loads_mark(struct survey *survey, GHashTable *slots)
{
	g_autofree struct visit *visits = g_new0(struct visit, survey->op_count);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	struct follower follower = { survey, .visits = visits, .pending = pending,
				     .steps_left = (int64_t)survey->op_count * STEPS_AN_OP };

	ZydisDecoderInit(&follower.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (struct op *op = survey->ops; op < survey->ops + survey->op_count; op++)
		if (is_load(survey, op, slots) && is_only_called(&follower, op))
			op->roles |= ROLE_LOAD;
}
