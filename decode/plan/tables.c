// Compilers spread the code of a `switch` in too many ways to match. So any data that code refers
// to is a table if it reads as one, and it is as long as its rows lead to ops.
#include "plan/tables.h"

#include "base/each.h"
#include "base/order.h"

#define LOOK_BACK_MAX 32

// Return: false if the row at @at of @table leads to no op. @to is NULL if it leads just past the
// code, as may the row of a case that cannot happen.
static bool read_row(struct survey *survey, const struct table *table, uint32_t at, struct op **to)
{
	struct text bytes = binary_bytes(&survey->binary, at);
	uint64_t address;
	int32_t distance;

	if (bytes.size < table->row_size || --survey->patience < 0)
		return false;
	memcpy(&distance, bytes.data, sizeof(distance));
	address = table->row_size == sizeof(address) ? load_u64(bytes.data)
						     : table->address + (uint64_t)(int64_t)distance;
	*to = NULL;
	if (!binary_has_code_at(&survey->binary, address))
		return binary_has_code_at(&survey->binary, address - 1);
	*to = survey_op_at(survey, address);
	return *to && (*to)->address == address;
}

static bool begins_frameless_part(const struct survey *survey, const struct op *op)
{
	return op->frame == FRAME_NONE && op->address == survey_part_of(survey, op)->start;
}

// Whether the rows before @limit are those of a `switch`, and not pointers to functions or chance.
static bool is_switch(struct survey *survey, const struct table *table, uint32_t limit)
{
	const struct part *from = survey_part_of(survey, &survey->ops[table->op]);
	struct op *to;

	for (uint32_t at = table->address; at < limit && read_row(survey, table, at, &to);
	     at += table->row_size) {
		const struct part *part = to ? survey_part_of(survey, to) : NULL;

		if (part && part->entry && !begins_frameless_part(survey, to) &&
		    (from->jumps_indirectly || part->jumps_indirectly))
			return true;
	}
	return false;
}

// Follows the rows before @limit, which surely are the table's, and sets its end.
static void follow_rows(struct survey *survey, struct table *table, uint32_t limit)
{
	struct op *user = &survey->ops[table->op], *to;
	struct part *from = survey_part_of(survey, user);
	bool has_addresses = table->row_size == sizeof(uint64_t);

	from->has_table |= !has_addresses;
	from->has_pointers |= has_addresses;
	user->to = has_addresses ? table->op : NO_OP;
	for (table->end = table->address;
	     table->end < limit && read_row(survey, table, table->end, &to);
	     table->end += table->row_size) {
		if (!to || to->address == from->end)
			continue;

		struct part *part = survey_part_of(survey, to);

		if (part != from && begins_frameless_part(survey, to) &&
		    (part->is_named || (has_addresses && user->frame != FRAME_NONE)))
			return;
		// The next function's table may follow, with no reference to its very start.
		if (part != from && part->is_named && from->is_named && table->end > table->address)
			return;
		to->ways |= WAY_FIXED;
		if (part != from && part->entry) {
			part->is_cold |= to->address == part->start;
			part_join(from, part);
		}
	}
}

// What looked like the start of other data may lie inside the table, as with `array - 1`.
static void mark_further_rows(struct survey *survey, const struct table *table, uint32_t limit)
{
	struct op *to;

	for (uint32_t at = table->end; at < limit && read_row(survey, table, at, &to);
	     at += table->row_size)
		if (to)
			to->ways |= WAY_FIXED;
}

static int compare_tables(const void *a, const void *b)
{
	return compare_u64(((const struct table *)a)->address, ((const struct table *)b)->address);
}

// Return: a struct table for each reference to data. Its rows have no size if it can be no table.
static GArray *list_references(const struct survey *survey)
{
	GArray *references = g_array_new(false, false, sizeof(struct table));

	for (uint32_t i = 0; i < survey->op_count; i++) {
		const struct op *op = &survey->ops[i];
		struct table table = { op->target, .op = i };

		if (!op->target || op->kind == OP_CALL || op_is_direct_jump(op) ||
		    !survey_part_of(survey, op)->entry)
			continue;
		if (op->traits & (TRAIT_TAKES | TRAIT_INDEXES))
			table.row_size = op->traits & TRAIT_TAKES ? 4 : 8;
		g_array_append_val(references, table);
	}
	g_array_sort(references, compare_tables);
	return references;
}

// The address of the first of @tables that lies above the one at @index. @next remembers where.
static uint32_t next_address(const GArray *tables, size_t index, size_t *next)
{
	const struct table *all = (const struct table *)(void *)tables->data;

	while (*next < tables->len && all[*next].address <= all[index].address)
		++*next;
	return *next < tables->len ? all[*next].address : INT32_MAX;
}

GArray *tables_mark(struct survey *survey)
{
	GArray *tables = g_array_new(false, false, sizeof(struct table));
	g_autoptr(GArray) references = list_references(survey);

	for (size_t i = 0, next = 0; i < references->len; i++) {
		struct table *table = &g_array_index(references, struct table, i);
		uint32_t limit = next_address(references, i, &next);

		if (!table->row_size || !is_switch(survey, table, limit))
			continue;
		follow_rows(survey, table, limit);
		g_array_append_vals(tables, table, 1);
	}
	for (size_t i = 0, next = 0; i < tables->len; i++) {
		const struct table *table = &g_array_index(tables, struct table, i);

		if (table->row_size == sizeof(int32_t))
			mark_further_rows(survey, table, next_address(tables, i, &next));
	}
	return tables;
}

struct decoded {
	ZydisDecodedInstruction in;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct survey *survey, const struct op *op, struct decoded *decoded)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, survey_bytes_of(survey, op), op->size,
						   &decoded->in, decoded->operands));
}

static bool writes(const struct decoded *decoded, ZydisRegister wanted)
{
	for (size_t i = 0; i < decoded->in.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						     operand->reg.value) == wanted)
			return true;
	}
	return false;
}

static enum origin origin_in_memory(const struct op *op, const ZydisDecodedOperand *operand)
{
	if (op->traits & TRAIT_INDEXES && op->to != NO_OP)
		return ORIGIN_TABLE;
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		return ORIGIN_SLOT;
	// A register that was put aside on the stack may have held anything.
	return operand->mem.base == ZYDIS_REGISTER_RSP ? ORIGIN_UNKNOWN : ORIGIN_POINTER;
}

// Goes back from @op to what last wrote @wanted. Every path gives a jump the same kind of target,
// so the one that falls through will do.
static enum origin origin_of_register(const struct survey *survey, const struct op *op,
				      ZydisRegister wanted)
{
	struct decoded decoded;
	const ZydisDecodedOperand *source = &decoded.operands[1];

	for (size_t i = 0; i < LOOK_BACK_MAX && op[-1].part == op->part; i++) {
		op--;
		if (!op_goes_on(op) || op_is_call(op) || !decode(survey, op, &decoded))
			break;
		if (!writes(&decoded, wanted))
			continue;
		if (decoded.in.mnemonic == ZYDIS_MNEMONIC_ADD ||
		    decoded.in.mnemonic == ZYDIS_MNEMONIC_SUB ||
		    (decoded.in.mnemonic == ZYDIS_MNEMONIC_LEA && !(op->traits & TRAIT_TAKES)))
			return ORIGIN_SUM;
		if (decoded.in.mnemonic != ZYDIS_MNEMONIC_MOV)
			break;
		if (source->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return origin_in_memory(op, source);
		if (source->type != ZYDIS_OPERAND_TYPE_REGISTER)
			break;
		wanted = source->reg.value;
	}
	return ORIGIN_UNKNOWN;
}

static bool follows_epilogue(const struct op *op)
{
	for (size_t i = 0; i < LOOK_BACK_MAX && op->frame == FRAME_NONE; i++, op--) {
		if (op[-1].part != op->part || op[-1].kind != OP_PLAIN)
			return false;
		if (op[-1].frame != FRAME_NONE)
			return true;
	}
	return false;
}

enum origin tables_origin(const struct survey *survey, const struct op *jump)
{
	struct decoded decoded;
	enum origin origin;

	if (!decode(survey, jump, &decoded))
		return ORIGIN_UNKNOWN;
	if (decoded.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		origin = origin_in_memory(jump, &decoded.operands[0]);
	else
		origin = origin_of_register(survey, jump, decoded.operands[0].reg.value);
	return origin == ORIGIN_UNKNOWN && follows_epilogue(jump) ? ORIGIN_EPILOGUE : origin;
}
