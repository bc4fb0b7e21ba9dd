#include "args/types.h"

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise
										     : number;
}

bool die_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type))
		return false;
	// With -fdebug-types-section, the definition is in a unit of its own.
	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
	return true;
}

uint64_t type_size(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

bool type_is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

bool type_is_structure(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// Its signed and unsigned kinds are bytes.
bool type_is_char(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type && !g_strcmp0(dwarf_diename(type), "char");
}

static bool points_to_string(Dwarf_Die *type)
{
	Dwarf_Die target;

	return dwarf_tag(type) == DW_TAG_pointer_type && die_type(type, &target) &&
	       type_is_char(&target);
}

// Of an enumeration, that of the integer under it.
static uint64_t encoding_of(Dwarf_Die *type)
{
	Dwarf_Die under;

	if (dwarf_tag(type) == DW_TAG_base_type)
		return die_number(type, DW_AT_encoding, 0);
	if (dwarf_tag(type) != DW_TAG_enumeration_type)
		return 0;
	return die_number(die_type(type, &under) ? &under : type, DW_AT_encoding, DW_ATE_signed);
}

bool type_describe(Dwarf_Die *type, struct load *load)
{
	uint64_t size = type_size(type);

	if (!size || size > sizeof(uint64_t))
		return false;
	load->bits = (uint8_t)(8 * size);
	if (type_is_pointer(type)) {
		load->form = points_to_string(type) ? LOAD_STRING : LOAD_POINTER;
		return size == sizeof(uint64_t);
	}
	switch (encoding_of(type)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		load->form = LOAD_INT;
		return true;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		load->form = LOAD_UINT;
		return true;
	case DW_ATE_boolean:
		load->form = LOAD_BOOL;
		return true;
	case DW_ATE_float:
		load->form = LOAD_FLOAT;
		return size == sizeof(float) || size == sizeof(double);
	default:
		return false;
	}
}

// Before DWARF 3 it is an expression. So is that of a virtual base, which has no fixed place.
static bool byte_offset_of(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute))
		return true;
	if (dwarf_getlocation(&attribute, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*offset = ops->number;
	return true;
}

bool member_read(Dwarf_Die *die, struct member *member)
{
	uint64_t bytes;

	if ((dwarf_tag(die) != DW_TAG_member && dwarf_tag(die) != DW_TAG_inheritance) ||
	    dwarf_hasattr(die, DW_AT_declaration) || !die_type(die, &member->type) ||
	    !byte_offset_of(die, &bytes))
		return false;
	member->bits = die_number(die, DW_AT_bit_size, 0);
	member->bit_offset = die_number(die, DW_AT_data_bit_offset, 8 * bytes);
	// The older form counts from the highest bit of a unit.
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		member->bit_offset +=
			8 * die_number(die, DW_AT_byte_size, type_size(&member->type)) -
			die_number(die, DW_AT_bit_offset, 0) - member->bits;
	return member->bit_offset <= INT32_MAX;
}

// NOLINTNEXTLINE(misc-no-recursion): TYPE_VISITS_MAX bounds it
static bool find_within(Dwarf_Die *structure, const char *name, struct member *member,
			GPtrArray *names, unsigned *visits)
{
	struct member inner;

	// Its own members hide those of a base.
	EACH_CHILD (child, structure) {
		if (!dwarf_diename(&child) || !member_read(&child, member))
			continue;
		if (!strcmp(dwarf_diename(&child), name))
			return true;
		if (names)
			g_ptr_array_add(names, (char *)dwarf_diename(&child));
	}
	EACH_CHILD (child, structure) {
		if (!dwarf_diename(&child) && member_read(&child, &inner) &&
		    ++*visits < TYPE_VISITS_MAX &&
		    find_within(&inner.type, name, member, names, visits)) {
			member->bit_offset += inner.bit_offset;
			return true;
		}
	}
	return false;
}

bool member_find(Dwarf_Die *structure, const char *name, struct member *member, GPtrArray *names)
{
	return find_within(structure, name, member, names, &(unsigned){ 0 });
}
