#include "plan/unwind.h"

#include <dwarf.h>

#include "base/order.h"

#define CIE_SIZE_MAX 256 // it is read again for each FDE
#define DWARF_RSP 7
#define DWARF_RETURN_ADDRESS 16
#define NO_BASE UINT64_MAX

// What FDEs share.
struct cie {
	struct unwind_entry entry;
	uint8_t address_form, table_form;
	bool has_extras;
};

static uint64_t take_unsigned(struct cursor *cur, size_t size)
{
	uint64_t value = 0;

	table_get(cursor_take(cur, size), 0, &value, size);
	return value;
}

static uint8_t take_byte(struct cursor *cur)
{
	return (uint8_t)take_unsigned(cur, 1);
}

static uint64_t extend_sign(uint64_t value, size_t bits)
{
	uint64_t sign = bits && bits < 64 ? 1ull << (bits - 1) : 0;

	return (value ^ sign) - sign;
}

static uint64_t take_signed_varint(struct cursor *cur)
{
	size_t left = cur->left;
	uint64_t value = cursor_varint(cur);

	return extend_sign(value, 7 * (left - cur->left));
}

static uint64_t take_number(struct cursor *cur, uint8_t form)
{
	switch (form & 0x0f) {
	case DW_EH_PE_uleb128:
		return cursor_varint(cur);
	case DW_EH_PE_sleb128:
		return take_signed_varint(cur);
	case DW_EH_PE_udata2:
		return take_unsigned(cur, 2);
	case DW_EH_PE_sdata2:
		return extend_sign(take_unsigned(cur, 2), 16);
	case DW_EH_PE_udata4:
		return take_unsigned(cur, 4);
	case DW_EH_PE_sdata4:
		return extend_sign(take_unsigned(cur, 4), 32);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return take_unsigned(cur, 8);
	default:
		cur->failed = true;
		return 0;
	}
}

// @cur reads a part of @whole.
static uint64_t take_address(struct cursor *cur, uint8_t form, struct stretch whole)
{
	uint64_t here = whole.address + ((uintptr_t)cur->at - (uintptr_t)whole.bytes.data);
	uint64_t value = take_number(cur, form);

	if ((form & 0xf0) == DW_EH_PE_pcrel)
		return value ? here + value : 0;
	cur->failed |= (form & 0xf0) != DW_EH_PE_absptr;
	return value;
}

static struct cursor take_record(struct cursor *cur)
{
	return cursor_of(cursor_take(cur, take_unsigned(cur, 4)));
}

static bool read_extras(struct cie *cie, struct text letters, struct cursor extras)
{
	for (size_t i = 1; i < letters.size; i++) {
		if (letters.data[i] == 'R')
			cie->address_form = take_byte(&extras);
		else if (letters.data[i] == 'L')
			cie->table_form = take_byte(&extras);
		else if (letters.data[i] == 'P')
			take_number(&extras, take_byte(&extras));
		else if (letters.data[i] == 'S')
			cie->entry.is_signal_frame = true;
		else
			return false;
	}
	return !extras.failed;
}

static bool read_cie(struct cie *cie, struct text table, uint64_t offset)
{
	struct cursor rest = cursor_of(text_slice(table, offset, table.size - offset));
	struct cursor cur = take_record(&rest);

	*cie = (struct cie){ .table_form = DW_EH_PE_omit };
	if (cur.left > CIE_SIZE_MAX || take_unsigned(&cur, 4))
		return false;

	uint8_t version = take_byte(&cur);
	struct text letters = string_at((struct text){ (const char *)cur.at, cur.left }, 0);

	cursor_take(&cur, letters.size + 1);
	cie->entry.code_factor = cursor_varint(&cur);
	cie->entry.data_factor = take_signed_varint(&cur);
	if ((version != 1 && version != 3) || take_byte(&cur) != DWARF_RETURN_ADDRESS)
		return false;
	cie->has_extras = letters.size;
	if (cie->has_extras &&
	    (letters.data[0] != 'z' || !read_extras(cie, letters, cursor_of(cursor_text(&cur)))))
		return false;
	cie->entry.first_rules = cursor_take(&cur, cur.left);
	return !cur.failed;
}

static bool read_fde(struct unwind_entry *entry, struct cursor cur, struct stretch table)
{
	uint64_t here = (uintptr_t)cur.at - (uintptr_t)table.bytes.data;
	uint64_t back = take_unsigned(&cur, 4), landing_table = 0;
	struct cie cie;

	if (!back || !read_cie(&cie, table.bytes, here - back))
		return false;

	uint64_t start = take_address(&cur, cie.address_form, table);
	uint64_t size = take_number(&cur, cie.address_form);
	struct cursor extras = cursor_of(cie.has_extras ? cursor_text(&cur) : (struct text){ 0 });

	if (cie.table_form != DW_EH_PE_omit)
		landing_table = take_address(&extras, cie.table_form, table);
	*entry = cie.entry;
	entry->start = (uint32_t)start;
	entry->end = (uint32_t)(start + size);
	entry->landing_table = (uint32_t)landing_table;
	entry->rules = cursor_take(&cur, cur.left);
	return !cur.failed && !extras.failed && size && (start | size | landing_table) <= INT32_MAX;
}

static struct stretch find_table(const struct binary *binary)
{
	struct stretch section = binary_section(binary, ".eh_frame");
	struct stretch head = { (uint32_t)binary->unwind_head,
				binary_bytes(binary, binary->unwind_head) };
	struct cursor cur = cursor_of(head.bytes);

	if (section.bytes.size || !binary->unwind_head || take_byte(&cur) != 1)
		return section;

	uint8_t form = take_byte(&cur);

	cursor_take(&cur, 2);

	uint64_t address = take_address(&cur, form, head);

	return cur.failed ? section
			  : (struct stretch){ (uint32_t)address, binary_bytes(binary, address) };
}

static int compare_entries(const void *a, const void *b)
{
	return compare_u64(((const struct unwind_entry *)a)->start,
			   ((const struct unwind_entry *)b)->start);
}

GArray *unwind_list(const struct binary *binary)
{
	GArray *entries = g_array_new(false, false, sizeof(struct unwind_entry));
	struct stretch table = find_table(binary);
	struct cursor cur = cursor_of(table.bytes);
	struct unwind_entry entry;

	for (struct cursor record; (record = take_record(&cur)).left;)
		if (read_fde(&entry, record, table) && binary_has_code_at(binary, entry.start))
			g_array_append_val(entries, entry);
	g_array_sort(entries, compare_entries);
	return entries;
}

// The register @number is now saved at @offset from the frame's address, or elsewhere if that is 0.
static void save_register(struct unwind_reader *reader, uint64_t number, uint64_t offset)
{
	if (number == DWARF_RETURN_ADDRESS)
		reader->row.has_return_address =
			offset * reader->entry->data_factor == (uint64_t)-8;
}

static void restore_register(struct unwind_reader *reader, uint64_t number)
{
	if (number == DWARF_RETURN_ADDRESS)
		reader->row.has_return_address = reader->first.has_return_address;
}

// Return: false if @rule is not about one register.
static bool run_register_rule(struct unwind_reader *reader, uint8_t rule)
{
	struct cursor *cur = &reader->rules;
	uint64_t number = cursor_varint(cur), offset = 0;

	switch (rule) {
	case DW_CFA_restore_extended:
		restore_register(reader, number);
		return true;
	case DW_CFA_offset_extended:
		offset = cursor_varint(cur);
		break;
	case DW_CFA_offset_extended_sf:
		offset = take_signed_varint(cur);
		break;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_varint(cur);
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_text(cur);
		break;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		break;
	default:
		return false;
	}
	save_register(reader, number, offset);
	return true;
}

// Return: false if @rule is unknown, or cannot be followed.
static bool run_long_rule(struct unwind_reader *reader, uint8_t rule)
{
	struct unwind_row *row = &reader->row;
	struct cursor *cur = &reader->rules;

	switch (rule) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		reader->next += take_unsigned(cur, 1u << (rule - DW_CFA_advance_loc1)) *
				reader->entry->code_factor;
		return true;
	case DW_CFA_remember_state:
		if (reader->saved_count == ARRAY_SIZE(reader->saved))
			return false;
		reader->saved[reader->saved_count++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!reader->saved_count)
			return false;
		*row = reader->saved[--reader->saved_count];
		return true;
	case DW_CFA_def_cfa:
		row->base = cursor_varint(cur);
		row->offset = cursor_varint(cur);
		return true;
	case DW_CFA_def_cfa_sf:
		row->base = cursor_varint(cur);
		row->offset = take_signed_varint(cur) * reader->entry->data_factor;
		return true;
	case DW_CFA_def_cfa_register:
		row->base = cursor_varint(cur);
		return true;
	case DW_CFA_def_cfa_offset:
		row->offset = cursor_varint(cur);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		row->offset = take_signed_varint(cur) * reader->entry->data_factor;
		return true;
	case DW_CFA_def_cfa_expression:
		cursor_text(cur);
		row->base = NO_BASE;
		return true;
	case DW_CFA_GNU_args_size:
		cursor_varint(cur);
		return true;
	default:
		return run_register_rule(reader, rule);
	}
}

static void run_rule(struct unwind_reader *reader)
{
	uint8_t rule = take_byte(&reader->rules), operand = rule & 0x3f;

	if (rule - operand == DW_CFA_advance_loc)
		reader->next += operand * reader->entry->code_factor;
	else if (rule - operand == DW_CFA_offset)
		save_register(reader, operand, cursor_varint(&reader->rules));
	else if (rule - operand == DW_CFA_restore)
		restore_register(reader, operand);
	else if (!run_long_rule(reader, rule))
		reader->rules = (struct cursor){ .failed = true };
}

void unwind_reader_init(struct unwind_reader *reader, const struct unwind_entry *entry)
{
	*reader = (struct unwind_reader){ entry, cursor_of(entry->first_rules) };
	while (reader->rules.left)
		run_rule(reader);
	reader->first = reader->row;
	reader->next = entry->start;
	if (!reader->rules.failed)
		reader->rules = cursor_of(entry->rules);
}

enum frame_state unwind_reader_at(struct unwind_reader *reader, uint32_t address)
{
	const struct unwind_row *row = &reader->row;

	while (reader->rules.left && reader->next <= address)
		run_rule(reader);
	if (reader->rules.failed || !row->has_return_address)
		return FRAME_ODD;
	if (row->base != DWARF_RSP)
		return FRAME_BY_BASE;
	if (row->offset == 8)
		return FRAME_NONE;
	return (int64_t)row->offset > 8 ? FRAME_BY_SP : FRAME_ODD;
}

bool unwind_list_landings(const struct binary *binary, const struct unwind_entry *entry,
			  GArray *pads)
{
	struct stretch table = { entry->landing_table, binary_bytes(binary, entry->landing_table) };
	struct cursor cur = cursor_of(table.bytes);
	uint8_t form = take_byte(&cur);
	uint64_t base = form == DW_EH_PE_omit ? entry->start : take_address(&cur, form, table);

	if (take_byte(&cur) != DW_EH_PE_omit)
		cursor_varint(&cur); // where the types are
	form = take_byte(&cur);

	struct cursor rows = cursor_of(cursor_text(&cur));

	while (rows.left && !rows.failed && !cur.failed) {
		uint64_t start = take_number(&rows, form), size = take_number(&rows, form);
		uint64_t pad = take_number(&rows, form);

		cursor_varint(&rows); // the action
		// Where Clang splits a function, the table of one part runs on into that of the
		// next.
		if (start + size > entry->end - entry->start)
			break;
		g_array_append_vals(pads, &(uint32_t){ pad ? (uint32_t)(base + pad) : 0 }, 1);
	}
	return !cur.failed && !rows.failed;
}
