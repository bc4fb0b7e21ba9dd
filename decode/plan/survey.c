#include "plan/survey.h"

#include "base/each.h"

// A library of data has no more code than this, which is the C runtime's. It is no loss.
#define START_UP_CODE_MAX 512
#define PATIENCE_MIN (1 << 20)
#define PATIENCE_PER_BYTE 4

static void add_part(struct survey *survey, uint32_t start, uint32_t end,
		     const struct unwind_entry *entry)
{
	if (start < end)
		g_array_append_vals(survey->parts, &(struct part){ start, end, .entry = entry }, 1);
}

static void list_parts(struct survey *survey, struct stretch code)
{
	uint32_t at = code.address, end = (uint32_t)(code.address + code.bytes.size);

	EACH_ELEMENT (const struct unwind_entry, entry, survey->entries) {
		if (!stretch_holds(code, entry->start) || entry->end > end)
			continue;
		if (entry->start < at) {
			part_doubt(survey_part_at(survey, entry->start), DOUBT_DATA);
			continue;
		}
		add_part(survey, at, entry->start, NULL);
		add_part(survey, entry->start, entry->end, entry->is_signal_frame ? NULL : entry);
		at = entry->end;
	}
	add_part(survey, at, end, NULL);
}

// Whether @part begins as a PLT does: it pushes a slot, or jumps through one with more to come.
static bool looks_like_stubs(const struct survey *survey, const struct part *part)
{
	struct text code =
		text_slice(binary_bytes(&survey->binary, part->start), 0, part->end - part->start);
	size_t at = code.size >= 8 && !memcmp(code.data, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0;

	if (!code.size || code.size % 8)
		return false;
	at += code.data[at] == '\xf2'; // bnd
	return !memcmp(code.data + at, "\xff\x35", 2) || !memcmp(code.data + at, "\xff\x25", 2);
}

static void find_stubs(struct survey *survey)
{
	const struct binary *binary = &survey->binary;
	const struct stretch stubs[] = {
		binary_section(binary, ".plt"),
		binary_section(binary, ".plt.sec"),
		binary_section(binary, ".plt.got"),
		binary_section(binary, ".iplt"),
	};

	EACH_ELEMENT (struct part, part, survey->parts) {
		for (size_t i = 0; i < ARRAY_SIZE(stubs); i++)
			if (stretch_holds(stubs[i], part->start))
				part->entry = NULL;
		if (!binary->elf.sections.size && looks_like_stubs(survey, part))
			part->entry = NULL;
	}
}

const char *survey_init(struct survey *survey, struct text file)
{
	*survey = (struct survey){ .patience =
					   PATIENCE_MIN + (int64_t)file.size * PATIENCE_PER_BYTE };

	const char *refusal = binary_init(&survey->binary, file);

	if (refusal)
		return refusal;
	survey->entries = unwind_list(&survey->binary);
	if (!survey->entries->len && survey->binary.code_size > START_UP_CODE_MAX)
		return "it has no unwind tables";
	survey->parts = g_array_new(false, false, sizeof(struct part));
	for (size_t i = 0; i < survey->binary.code_count; i++)
		list_parts(survey, survey->binary.code[i]);
	EACH_ELEMENT (struct part, part, survey->parts)
		part->leader = part;
	survey->hops = g_hash_table_new(NULL, NULL);
	find_stubs(survey);
	symtab_init(&survey->symtab, &survey->binary.elf);
	return NULL;
}

void survey_deinit(struct survey *survey)
{
	g_clear_pointer(&survey->entries, g_array_unref);
	g_clear_pointer(&survey->parts, g_array_unref);
	g_clear_pointer(&survey->hops, g_hash_table_unref);
	symtab_deinit(&survey->symtab);
	buffer_deinit(&survey->op_memory);
}

static struct op unknown_op(uint32_t address, uint32_t part)
{
	return (struct op){ address,           .to = NO_OP,
			    .part = part,      .traits = TRAIT_PINNED,
			    .size = 1,         .kind = OP_UNKNOWN,
			    .frame = FRAME_ODD };
}

static void read_frame(struct op *op, struct unwind_reader *reader)
{
	op->frame = unwind_reader_at(reader, op->address);

	uint64_t offset = reader->row.offset;

	// GCC drops a call's arguments in this way, and its rules then tell of it.
	if (op->traits & TRAIT_LOADS_SP && unwind_reader_at(reader, op_end(op)) == FRAME_BY_SP &&
	    reader->row.offset != offset)
		op->traits &= ~TRAIT_LOADS_SP;
}

static void decode_part(struct survey *survey, const ZydisDecoder *decoder, uint32_t index)
{
	struct part *part = &g_array_index(survey->parts, struct part, index);
	const char *bytes = binary_bytes(&survey->binary, part->start).data;
	struct unwind_reader reader;

	if (part->entry)
		unwind_reader_init(&reader, part->entry);
	part->first = survey->op_count;
	for (uint32_t at = part->start; at < part->end; part->count++) {
		struct stretch code = { at, { bytes + (at - part->start), part->end - at } };
		struct op op = unknown_op(at, index);

		// Zeroes fill the room between sections, and must not swallow the next op.
		if (part->entry || code.bytes.data[0])
			op = op_decode(decoder, &survey->binary, code);
		op.part = index;
		op.frame = FRAME_ODD;
		if (part->entry)
			read_frame(&op, &reader);
		part->uses_red_zone |= !!(op.traits & TRAIT_RED_ZONE);
		part->jumps_indirectly |= op.kind == OP_JUMP_INDIRECT;
		if (op.kind == OP_UNKNOWN && part->entry)
			part_doubt(part, DOUBT_DATA);
		buffer_put(&survey->op_memory, &op, sizeof(op));
		at += op.size;
	}
	survey->op_count += part->count;
}

bool survey_decode(struct survey *survey, bool only_diversions)
{
	struct op edge = unknown_op(0, UINT32_MAX);
	bool follows_diversion = false;
	ZydisDecoder decoder;

	op_decoder_init(&decoder);
	buffer_put(&survey->op_memory, &edge, sizeof(edge));
	for (uint32_t i = 0; i < survey->parts->len; i++) {
		const struct part *part = &g_array_index(survey->parts, struct part, i);

		if (!only_diversions || part->diversion || (follows_diversion && !part->entry))
			decode_part(survey, &decoder, i);
		follows_diversion = part->diversion;
	}
	buffer_put(&survey->op_memory, &edge, sizeof(edge));
	if (survey->op_memory.failed)
		return false;
	survey->ops = (struct op *)survey->op_memory.data + 1;
	return true;
}

struct part *survey_part_at(const struct survey *survey, uint64_t address)
{
	size_t low = 0, high = survey->parts->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct part *part = &g_array_index(survey->parts, struct part, middle);

		if (address < part->start)
			high = middle;
		else if (address >= part->end)
			low = middle + 1;
		else
			return part;
	}
	return NULL;
}

struct op *survey_op_at(const struct survey *survey, uint64_t address)
{
	const struct part *part = survey_part_at(survey, address);

	if (!part || !part->count)
		return NULL;

	struct op *op = survey->ops + part->first;

	for (size_t count = address == part->start ? 1 : part->count; count > 1; count -= count / 2)
		op += op[count / 2].address <= address ? count / 2 : 0;
	return op;
}

struct part *part_leader(struct part *part)
{
	while (part->leader != part)
		part = part->leader = part->leader->leader;
	return part;
}

void part_join(struct part *one, struct part *other)
{
	one = part_leader(one);
	other = part_leader(other);
	one->leader = other->leader = MIN(one, other);
}
