#include "plan/ways_in.h"

#include "base/each.h"
#include "plan/tables.h"

// Whether @address is in code that survey_decode() was told to pass over.
static bool is_unread(const struct survey *survey, uint64_t address)
{
	const struct part *part = survey_part_at(survey, address);

	return part && !part->count;
}

// Return: the op that begins at @address, or NULL. One that only covers it stays where it is.
static struct op *enter_at(struct survey *survey, uint64_t address, enum op_way way)
{
	struct op *op = survey_op_at(survey, address);

	if (!op)
		return NULL;
	if (op->address != address) {
		op->traits |= TRAIT_PINNED;
		op->ways |= WAY_FIXED;
		return NULL;
	}
	op->ways |= way;
	return op;
}

// A call or a symbol says that a function begins at @address.
static void name_function(struct survey *survey, uint64_t address)
{
	struct part *part = survey_part_at(survey, address);

	enter_at(survey, address, WAY_FIXED);
	if (part && part->start == address)
		part->is_named = true;
	else if (part)
		part_doubt(part, DOUBT_SHARED);
}

// @address is in a pointer, or in a number that looks like one.
static void point_at(struct survey *survey, uint64_t address)
{
	struct op *op = survey_op_at(survey, address);

	if (!op || op->address != address)
		return;

	struct part *part = survey_part_of(survey, op);

	op->ways |= WAY_FIXED;
	if (part->start == address)
		part->is_named = true;
	else
		part->has_labels = true;
}

static void mark_symbols(struct survey *survey)
{
	const struct symtab *symtab = &survey->symtab;

	for (const struct symbol *symbol = symtab->symbols;
	     symtab->count && symbol < symtab->symbols + symtab->count; symbol++) {
		struct part *part = survey_part_at(survey, symbol->address);
		struct text name = binary_name_at(symtab->strings, symbol->name);

		if (!part)
			continue;
		if (part->start == symbol->address && !part->symbol)
			part->symbol = symbol;
		if (!name.size || !memmem(name.data, name.size, ".cold", strlen(".cold")))
			name_function(survey, symbol->address);
		else if (part->start == symbol->address)
			part->is_cold = true;
	}
}

static void note_jumper(struct part *part, struct part *from, const struct op *jump)
{
	part->has_many_jumpers |= part->jumper && part->jumper != from;
	part->jumper = from;
	part->is_branched_to |= jump->kind == OP_BRANCH;
	// What one leaves below the stack pointer, the other may read.
	part->is_branched_to |= part->uses_red_zone && from->uses_red_zone;
}

static void mark_transfer(struct survey *survey, struct part *from, struct op *op)
{
	struct op *to = enter_at(survey, op->target, op->kind == OP_CALL ? WAY_FIXED : WAY_BRANCH);
	struct part *part = to ? survey_part_of(survey, to) : survey_part_at(survey, op->target);

	if (part && !part->count)
		return;
	if (!to) {
		// A weak function that is missing is called at address 0.
		if (op->kind != OP_CALL || part)
			part_doubt(from, DOUBT_DATA);
		if (part && from->entry)
			part_doubt(part, DOUBT_SHARED);
		return;
	}
	op->to = (uint32_t)(to - survey->ops);
	if (op->kind == OP_CALL && to->address == part->start)
		part->is_named = true;
	else if (op->kind == OP_CALL)
		part_doubt(part, part == from ? DOUBT_STACK : DOUBT_SHARED);
	else if (part != from && to->address == part->start)
		note_jumper(part, from, op);
}

// @op reads the code at its target, or works out the address.
static void mark_reference(struct survey *survey, const struct op *op)
{
	struct part *part = survey_part_at(survey, op->target);
	bool is_on_op = enter_at(survey, op->target, WAY_FIXED);

	if (!part || !part->count)
		return;
	if (op->traits & TRAIT_ACCESSES || !is_on_op) {
		if (survey_part_of(survey, op)->entry)
			part_doubt(part, DOUBT_DATA);
		return;
	}
	point_at(survey, op->target);
	part->takes_label |= op->target != part->start;
}

static uint32_t last_word_of(const struct survey *survey, const struct op *op)
{
	uint32_t word;

	memcpy(&word, survey_bytes_of(survey, op) + op->size - sizeof(word), sizeof(word));
	return word;
}

static void mark_ops(struct survey *survey, struct part *part)
{
	EACH_OP (op, survey, part) {
		if (op_is_call(op))
			op[1].ways |= WAY_FIXED;
		if (op->traits & TRAIT_ENDS_IN_POINTER)
			point_at(survey, last_word_of(survey, op));
		if (op->kind == OP_CALL || op_is_direct_jump(op))
			mark_transfer(survey, part, op);
		else if (!op->target || !binary_has_code_at(&survey->binary, op->target))
			continue;
		else if (op->traits & (TRAIT_TAKES | TRAIT_ACCESSES))
			mark_reference(survey, op);
		else
			point_at(survey, op->target);
	}
}

static void mark_landings(struct survey *survey, struct part *part, GArray *pads, bool hooks)
{
	g_array_set_size(pads, 0);
	if (!unwind_list_landings(&survey->binary, part->entry, pads))
		part_doubt(part, DOUBT_DATA);
	survey->patience -= pads->len;
	EACH_ELEMENT (const uint32_t, pad, pads) {
		struct op *op = *pad ? enter_at(survey, *pad, WAY_FIXED) : NULL;

		if (op && survey_part_of(survey, op)->entry) {
			part_join(part, survey_part_of(survey, op));
			op = op_past_endbr(op);
			op->ways |= WAY_FIXED;
			op->roles |= hooks ? ROLE_LANDING : 0;
		} else if (*pad && (op || !is_unread(survey, *pad))) {
			part_doubt(part, DOUBT_DATA);
		}
	}
}

// With no relocations to go by, any word may be a pointer. @tables are those that are known.
static void scan_words(struct survey *survey, struct stretch load, const GArray *tables)
{
	const struct table *table = (const struct table *)(void *)tables->data;
	uint64_t end = load.address + load.bytes.size;
	size_t next = 0;

	for (uint64_t at = round_up(load.address, 8); at + 8 <= end; at += 8) {
		uint64_t word = load_u64(load.bytes.data + (at - load.address));

		if (!binary_has_code_at(&survey->binary, word))
			continue;
		while (next < tables->len && table[next].end <= at)
			next++;
		if (next < tables->len && table[next].address <= at)
			continue;

		const struct part *holder = survey_part_at(survey, at);

		if (!holder || !holder->entry)
			point_at(survey, word);
	}
}

static void mark_pointers(struct survey *survey, const GArray *tables)
{
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint32_t));
	const struct binary *binary = &survey->binary;

	binary_list_pointers(binary, addresses);
	EACH_ELEMENT (const uint32_t, address, addresses)
		point_at(survey, *address);
	for (size_t i = 0; binary->is_fixed && i < binary->load_count; i++)
		scan_words(survey, binary->loads[i], tables);
}

// What nothing is known to reach is padding if it looks so, and is otherwise reached somehow.
static void mark_unreached(struct survey *survey)
{
	for (struct op *op = survey->ops; op < survey->ops + survey->op_count; op++) {
		bool begins_part = op->part != op[-1].part;
		bool follows = op_end(op - 1) == op->address;

		if (op->ways || (op_goes_on(op - 1) && !begins_part))
			continue;
		if (op_is_filler(op) && follows && !op_goes_on(op - 1) &&
		    op[-1].kind != OP_UNKNOWN &&
		    !(begins_part && survey_part_of(survey, op)->entry))
			op->kind = OP_PADDING;
		else
			op->ways = WAY_FIXED;
	}
}

void ways_in_mark(struct survey *survey, bool hooks_landings)
{
	g_autoptr(GArray) pads = g_array_new(false, false, sizeof(uint32_t));

	mark_symbols(survey);
	EACH_ELEMENT (struct part, part, survey->parts) {
		mark_ops(survey, part);
		if (part->count && part->entry && part->entry->landing_table &&
		    survey->patience > 0)
			mark_landings(survey, part, pads, hooks_landings);
	}

	g_autoptr(GArray) tables = tables_mark(survey);

	mark_pointers(survey, tables);
	mark_unreached(survey);
}
