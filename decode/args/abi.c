#include "args/abi.h"

#define INTEGER_REGISTERS 6
#define VECTOR_REGISTERS 8

// rdi, rsi, rdx, rcx, r8, r9
static const uint8_t integer_registers[INTEGER_REGISTERS] = { 7, 6, 2, 1, 8, 9 };

// Of eight bytes. Where two meet, the higher wins.
enum word_class {
	CLASS_NONE,
	CLASS_VECTOR,
	CLASS_INTEGER,
};

// Of a whole value. Likewise.
enum passing {
	PASS_IN_REGISTERS,
	PASS_ON_STACK,
	PASS_IN_DOUBT,
	PASS_BY_REFERENCE,
};

struct classes {
	enum passing passing;
	enum word_class words[2];
	uint64_t alignment;
	unsigned visits;
};

static void raise_to(struct classes *classes, enum passing passing)
{
	classes->passing = MAX(classes->passing, passing);
}

static bool takes_reference(Dwarf_Die *function)
{
	Dwarf_Die type;

	EACH_CHILD (child, function)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && die_type(&child, &type) &&
		    type_is_pointer(&type) && dwarf_tag(&type) != DW_TAG_pointer_type)
			return true;
	return false;
}

// C++ passes a class by reference if it takes more than a copy of its bytes. GCC does not say so.
static enum passing passing_by_method(Dwarf_Die *structure, Dwarf_Die *method)
{
	const char *name = dwarf_diename(method), *owner = dwarf_diename(structure);

	if (die_number(method, DW_AT_virtuality, 0))
		return PASS_BY_REFERENCE;
	if (!name || die_flag(method, DW_AT_artificial) ||
	    die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return PASS_IN_REGISTERS;
	// Before DWARF 5, one that is defaulted may not be marked.
	if (*name == '~')
		return dwarf_hasattr(method, DW_AT_deleted) ? PASS_IN_DOUBT : PASS_BY_REFERENCE;
	if (owner && strcspn(owner, "<") == strlen(name) && g_str_has_prefix(owner, name) &&
	    takes_reference(method))
		return PASS_IN_DOUBT;
	return PASS_IN_REGISTERS;
}

// NOLINTBEGIN(misc-no-recursion): TYPE_VISITS_MAX bounds it
static void classify_at(struct classes *classes, Dwarf_Die *type, uint64_t offset);

static void classify_bytes(struct classes *classes, enum word_class class, uint64_t offset,
			   uint64_t size)
{
	for (uint64_t word = offset / 8; word < 2 && 8 * word < offset + size; word++)
		classes->words[word] = MAX(classes->words[word], class);
}

static void classify_structure(struct classes *classes, Dwarf_Die *type, uint64_t offset)
{
	uint64_t convention = die_number(type, DW_AT_calling_convention, 0);
	struct member member;

	if (convention == DW_CC_pass_by_reference)
		raise_to(classes, PASS_BY_REFERENCE);
	else if (dwarf_hasattr(type, DW_AT_declaration))
		raise_to(classes, PASS_IN_DOUBT);
	EACH_CHILD (child, type) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram && !convention)
			raise_to(classes, passing_by_method(type, &child));
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_hasattr(&child, DW_AT_declaration))
			continue;
		classes->alignment =
			MAX(classes->alignment, die_number(&child, DW_AT_alignment, 0));
		if (!member_read(&child, &member))
			raise_to(classes, PASS_IN_DOUBT);
		else if (member.bits)
			classify_bytes(classes, CLASS_INTEGER, offset + member.bit_offset / 8,
				       (member.bit_offset % 8 + member.bits + 7) / 8);
		else
			classify_at(classes, &member.type, offset + member.bit_offset / 8);
	}
}

static void classify_array(struct classes *classes, Dwarf_Die *type, uint64_t offset)
{
	uint64_t size = MIN(type_size(type), 16);
	Dwarf_Die element;

	if (dwarf_hasattr(type, DW_AT_GNU_vector) || !die_type(type, &element) ||
	    !type_size(&element)) {
		raise_to(classes, PASS_IN_DOUBT);
		return;
	}
	for (uint64_t at = 0; at < size; at += type_size(&element))
		classify_at(classes, &element, offset + at);
}

static void classify_at(struct classes *classes, Dwarf_Die *type, uint64_t offset)
{
	bool is_patient = ++classes->visits < TYPE_VISITS_MAX;
	struct load load;

	classes->alignment = MAX(classes->alignment, die_number(type, DW_AT_alignment, 0));
	if (is_patient && type_is_structure(type)) {
		classify_structure(classes, type, offset);
	} else if (is_patient && dwarf_tag(type) == DW_TAG_array_type) {
		classify_array(classes, type, offset);
	} else if (!type_describe(type, &load)) {
		raise_to(classes, PASS_IN_DOUBT);
	} else {
		classify_bytes(classes, load.form == LOAD_FLOAT ? CLASS_VECTOR : CLASS_INTEGER,
			       offset, load.bits / 8);
		if (offset % (load.bits / 8))
			raise_to(classes, PASS_ON_STACK);
	}
}
// NOLINTEND(misc-no-recursion)

static bool is_long_double(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type && type_size(type) == 16 &&
	       !g_strcmp0(dwarf_diename(type), "long double");
}

static struct classes classify(Dwarf_Die *type)
{
	struct classes classes = { .alignment = 8 };

	if (is_long_double(type))
		return (struct classes){ PASS_ON_STACK, .alignment = 16 };
	classify_at(&classes, type, 0);
	if (type_size(type) > 16)
		raise_to(&classes, PASS_ON_STACK);
	if (classes.alignment > 16 || classes.alignment & (classes.alignment - 1))
		raise_to(&classes, PASS_IN_DOUBT);
	return classes;
}

struct place abi_result(struct abi *abi, Dwarf_Die *type)
{
	struct classes classes = classify(type);
	struct place place = { PLACE_WORDS };
	uint64_t size = type_size(type);
	unsigned integers = 0, vectors = 0;

	if (dwarf_tag(type) == DW_TAG_base_type && classes.passing != PASS_IN_REGISTERS &&
	    size <= 16)
		return (struct place){ PLACE_UNKNOWN };
	// Past 16 bytes, only a vector comes back in a register.
	if (classes.passing == PASS_IN_DOUBT && (size <= 16 || size == 32 || size == 64)) {
		abi->is_lost = true;
		return (struct place){ PLACE_UNKNOWN };
	}
	// The caller passes its address, and gets that back.
	if (classes.passing != PASS_IN_REGISTERS) {
		abi->integers++;
		return (struct place){ PLACE_MEMORY, { { SOURCE_REGISTER, REGISTER_RAX } } };
	}
	for (size_t i = 0; i < 2; i++) {
		place.words[i] = (struct word_place){ SOURCES };
		if (classes.words[i] == CLASS_INTEGER)
			place.words[i] =
				(struct word_place){ SOURCE_REGISTER,
						     integers++ ? REGISTER_RDX : REGISTER_RAX };
		else if (classes.words[i] == CLASS_VECTOR)
			place.words[i] = (struct word_place){ SOURCE_VECTOR, vectors++ };
	}
	return place;
}

// Return: false if too few are left.
static bool take_registers(struct abi *abi, const struct classes *classes, struct place *place)
{
	struct abi after = *abi;

	*place = (struct place){ PLACE_WORDS, { { SOURCES }, { SOURCES } } };
	for (size_t i = 0; i < 2; i++) {
		if (classes->words[i] == CLASS_INTEGER && after.integers < INTEGER_REGISTERS)
			place->words[i] =
				(struct word_place){ SOURCE_REGISTER,
						     integer_registers[after.integers++] };
		else if (classes->words[i] == CLASS_VECTOR && after.vectors < VECTOR_REGISTERS)
			place->words[i] = (struct word_place){ SOURCE_VECTOR, after.vectors++ };
		else if (classes->words[i] != CLASS_NONE)
			return false;
	}
	*abi = after;
	return true;
}

struct place abi_argument(struct abi *abi, Dwarf_Die *type)
{
	struct classes classes = classify(type);
	struct place place;

	abi->is_lost |= classes.passing == PASS_IN_DOUBT || type_size(type) > INT32_MAX;
	if (abi->is_lost)
		return (struct place){ PLACE_UNKNOWN };
	if (classes.passing == PASS_BY_REFERENCE) {
		if (!take_registers(abi, &(struct classes){ .words = { CLASS_INTEGER } }, &place)) {
			abi->stack += 8;
			return (struct place){ PLACE_UNKNOWN };
		}
		place.kind = PLACE_MEMORY;
		return place;
	}
	if (classes.passing == PASS_IN_REGISTERS && take_registers(abi, &classes, &place))
		return place;

	int64_t offset = (int64_t)round_up((uint64_t)abi->stack, classes.alignment);

	abi->stack = offset + (int64_t)round_up(type_size(type), 8);
	return (struct place){ PLACE_MEMORY, { { SOURCE_STACK } }, offset };
}

struct place abi_nth(unsigned index, bool is_float)
{
	if (is_float)
		return index < VECTOR_REGISTERS ? place_of_word(SOURCE_VECTOR, index)
						: (struct place){ PLACE_UNKNOWN };
	if (index < INTEGER_REGISTERS)
		return place_of_word(SOURCE_REGISTER, integer_registers[index]);
	return (struct place){ PLACE_MEMORY,
			       { { SOURCE_STACK } },
			       8 * (int64_t)(index - INTEGER_REGISTERS) };
}
