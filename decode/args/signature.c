// DWARF is believed where it names a register at the entry. Where it names a slot of the function's
// own frame, which is not written yet, the ABI says where the value comes from. That holds only if
// the compiler cannot have changed how the function is called.
#include "args/signature.h"

#include "args/request.h"
#include "base/each.h"

#define DWARF_XMM0 17
#define ORIGINS_MAX 8

// What DWARF says of a parameter at the entry.
struct claim {
	enum {
		CLAIM_NOTHING,
		CLAIM_PLACE,
		CLAIM_FRAME, // it will be put in the function's frame, or in a register of its own
		CLAIM_FORMULA, // it is worked out, or lies in pieces
	} kind;
	struct place place; // of a formula: the register that it starts from, if it does
	struct place by_abi;
};

struct reader {
	Dwarf_Die *function;
	struct linkage linkage;
	bool is_gcc, frame_is_cfa;
	struct abi abi;
	GArray *variables, *claims;
};

static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < ORIGINS_MAX; i++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
			break;
	return die;
}

static struct place place_of_register(uint64_t dwarf_number)
{
	// Only those that carry arguments.
	static const uint8_t general[] = { [1] = 2, [2] = 1, [4] = 6, [5] = 7, [8] = 8, [9] = 9 };

	if (dwarf_number < ARRAY_SIZE(general) && general[dwarf_number])
		return place_of_word(SOURCE_REGISTER, general[dwarf_number]);
	if (dwarf_number - DWARF_XMM0 < 8)
		return place_of_word(SOURCE_VECTOR, (int64_t)(dwarf_number - DWARF_XMM0));
	return (struct place){ PLACE_UNKNOWN };
}

static struct claim claim_of_ops(const struct reader *reader, const Dwarf_Op *ops, size_t count,
				 bool is_list)
{
	uint8_t atom = ops->atom;
	bool is_value = count == 2 && ops[1].atom == DW_OP_stack_value;

	if (count == 1 && ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx)) {
		struct place place = place_of_register(
			atom == DW_OP_regx ? ops->number : atom - (uint64_t)DW_OP_reg0);

		// Without a list it may hold only after the prologue, as with `register`.
		if (!is_list && (!place.kind || (reader->is_gcc && !reader->linkage.is_clone)))
			return (struct claim){ CLAIM_FRAME };
		return (struct claim){ CLAIM_PLACE, place };
	}
	if (count == 1 && atom == DW_OP_fbreg && reader->frame_is_cfa && (int64_t)ops->number >= 0)
		return (struct claim){
			CLAIM_PLACE, { PLACE_MEMORY, { { SOURCE_STACK } }, (int64_t)ops->number }
		};
	if ((count == 1 || (count == 2 && ops[1].atom == DW_OP_deref)) &&
	    (atom == DW_OP_fbreg || atom == DW_OP_breg6 || atom == DW_OP_breg7))
		return (struct claim){ CLAIM_FRAME };
	if (is_value && atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return (struct claim){ CLAIM_PLACE,
				       place_of_word(SOURCE_CONSTANT, atom - DW_OP_lit0) };
	if (is_value && atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return (struct claim){ CLAIM_PLACE,
				       place_of_word(SOURCE_CONSTANT, (int64_t)ops->number) };
	if (atom == DW_OP_GNU_parameter_ref)
		return (struct claim){ CLAIM_NOTHING };
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return (struct claim){ CLAIM_FORMULA,
				       place_of_register(atom - (uint64_t)DW_OP_breg0) };
	return (struct claim){ CLAIM_FORMULA };
}

static struct claim claim_of(const struct reader *reader, Dwarf_Die *parameter)
{
	uint64_t entry = reader->linkage.address;
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	Dwarf_Word constant;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
		return (struct claim){ CLAIM_PLACE, dwarf_formudata(&attribute, &constant)
							    ? (struct place){ PLACE_UNKNOWN }
							    : place_of_word(SOURCE_CONSTANT,
									    (int64_t)constant) };
	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return (struct claim){ CLAIM_NOTHING };
	// An empty range comes first where the first statement changes the value with no
	// instruction.
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0;)
		if (count && (start == entry || (start < entry && entry < end)))
			return claim_of_ops(reader, ops, count, end != (Dwarf_Addr)-1);
	return (struct claim){ CLAIM_NOTHING };
}

static void list_parameters(Dwarf_Die *function, GArray *list)
{
	EACH_CHILD (child, function) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			g_array_append_val(list, child);
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		EACH_CHILD (packed, &child)
			g_array_append_val(list, packed);
	}
}

// One with no name of its own goes by its position.
static char *name_for(const struct reader *reader, Dwarf_Die *parameter)
{
	const char *name = dwarf_diename(parameter);

	EACH_ELEMENT (const struct variable, earlier, reader->variables)
		if (name && !strcmp(earlier->name, name))
			name = NULL;
	return name ? g_strdup(name) : g_strdup_printf("_%u", reader->variables->len + 1);
}

// @instance is NULL if this copy of the function says nothing of the @declared parameter.
static void add_parameter(struct reader *reader, Dwarf_Die *declared, Dwarf_Die *instance)
{
	struct claim claim =
		instance ? claim_of(reader, instance) : (struct claim){ CLAIM_NOTHING };
	struct variable variable = { 0 };

	// GCC's constructors and destructors declare some that only other variants take.
	if (!instance && die_flag(declared, DW_AT_artificial) && reader->variables->len)
		return;
	if (!die_type(declared, &variable.type)) {
		reader->abi.is_lost = true;
		return;
	}
	variable.name = name_for(reader, declared);
	claim.by_abi = abi_argument(&reader->abi, &variable.type);
	g_array_append_val(reader->variables, variable);
	g_array_append_val(reader->claims, claim);
}

// A clone may list them in another order, or only some.
static void add_parameters(struct reader *reader)
{
	g_autoptr(GArray) declared = g_array_new(false, false, sizeof(Dwarf_Die));
	g_autoptr(GArray) instances = g_array_new(false, false, sizeof(Dwarf_Die));
	Dwarf_Die origin = origin_of(*reader->function);
	unsigned found = 0;

	list_parameters(&origin, declared);
	list_parameters(reader->function, instances);
	EACH_ELEMENT (Dwarf_Die, parameter, declared) {
		Dwarf_Die *instance = NULL;

		EACH_ELEMENT (Dwarf_Die, each, instances)
			if (origin_of(*each).addr == parameter->addr)
				instance = each;
		found += !!instance;
		add_parameter(reader, parameter, instance);
	}
	// Where the two lists do not match, neither gives the order.
	if (found < instances->len)
		EACH_ELEMENT (struct claim, claim, reader->claims)
			*claim = (struct claim){ claim->kind ?: CLAIM_FORMULA, claim->place };
}

static bool is_same_start(const struct place *a, const struct place *b)
{
	return a->kind && b->kind && a->words[0].source == b->words[0].source &&
	       a->words[0].number == b->words[0].number && a->offset == b->offset;
}

static bool is_constant(const struct place *place)
{
	return place->kind == PLACE_WORDS && place->words[0].source == SOURCE_CONSTANT;
}

static bool contradicts_abi(const struct claim *claim)
{
	return claim->kind == CLAIM_PLACE && claim->place.kind && claim->by_abi.kind &&
	       !is_constant(&claim->place) && !is_same_start(&claim->place, &claim->by_abi);
}

// Clang lists the calls only of a function that it has optimized, and only since DWARF 4.
static bool is_unoptimized(const struct reader *reader)
{
	Dwarf_Half version = 0;

	dwarf_cu_info(reader->function->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
	EACH_ELEMENT (const struct claim, claim, reader->claims)
		if (claim->kind != CLAIM_FRAME)
			return false;
	return version >= 4 && !dwarf_hasattr(reader->function, DW_AT_call_all_calls) &&
	       !dwarf_hasattr(reader->function, DW_AT_GNU_all_call_sites);
}

// GCC renames a function whose parameters it changes. Clang keeps the name of a local one.
static bool may_follow_abi(const struct reader *reader, Dwarf_Die *unit)
{
	static const uint8_t languages[] = { DW_LANG_C89,
					     DW_LANG_C,
					     DW_LANG_C99,
					     DW_LANG_C11,
					     DW_LANG_C_plus_plus,
					     DW_LANG_C_plus_plus_03,
					     DW_LANG_C_plus_plus_11,
					     DW_LANG_C_plus_plus_14 };
	uint64_t language = die_number(unit, DW_AT_language, 0);

	return !reader->linkage.is_clone && language <= UINT8_MAX &&
	       memchr(languages, (int)language, sizeof(languages)) &&
	       die_number(reader->function, DW_AT_calling_convention, DW_CC_normal) ==
		       DW_CC_normal &&
	       (reader->is_gcc || reader->linkage.is_global || is_unoptimized(reader));
}

// Clang drops the range in which a parameter had its first value, if that holds no instruction. A
// constant, or a register that another has too, may so be what the first statement assigns.
static bool may_be_assigned(const struct reader *reader, const struct claim *claim)
{
	EACH_ELEMENT (const struct claim, other, reader->claims)
		if (other != claim && is_same_start(&other->place, &claim->place))
			return true;
	return is_constant(&claim->place);
}

static struct place judge(const struct reader *reader, const struct claim *claim, bool is_plain,
			  bool follows_abi)
{
	const struct place unknown = { PLACE_UNKNOWN };

	if (claim->kind == CLAIM_NOTHING)
		return (struct place){ PLACE_OPTIMIZED_OUT };
	if (claim->kind == CLAIM_FRAME)
		return follows_abi ? claim->by_abi : unknown;
	// A caller that Clang has compiled may leave out what the function does not use.
	if (claim->kind == CLAIM_FORMULA)
		return follows_abi && (reader->is_gcc ||
				       is_same_start(&claim->place, &claim->by_abi))
			       ? claim->by_abi
			       : unknown;
	if (follows_abi && is_same_start(&claim->place, &claim->by_abi))
		return claim->by_abi;
	if ((is_plain && contradicts_abi(claim)) ||
	    (!reader->is_gcc && may_be_assigned(reader, claim)))
		return unknown;
	return claim->place;
}

// With no prototype, a float is passed as a double.
static bool is_promoted(const struct reader *reader, Dwarf_Die *unit, Dwarf_Die *type)
{
	uint64_t language = die_number(unit, DW_AT_language, 0);
	struct load load;

	return (language <= DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11) &&
	       !die_flag(reader->function, DW_AT_prototyped) && type_describe(type, &load) &&
	       load.form == LOAD_FLOAT && load.bits == 32;
}

static bool has_cfa_for_frame(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_attr(function, DW_AT_frame_base, &attribute) &&
	       !dwarf_getlocation(&attribute, &ops, &count) && count == 1 &&
	       ops->atom == DW_OP_call_frame_cfa;
}

static bool has_types(Dwarf_Die *unit)
{
	EACH_CHILD (child, unit)
		if (dwarf_tag(&child) == DW_TAG_base_type ||
		    dwarf_hasattr_integrate(&child, DW_AT_type))
			return true;
	return false;
}

static void variable_deinit(void *variable)
{
	g_free(((struct variable *)variable)->name);
}

bool signature_init(struct signature *signature, Dwarf_Die *function, struct linkage linkage)
{
	g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim));
	GArray *variables = g_array_new(false, false, sizeof(struct variable));
	struct variable result = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Die unit = *function;

	dwarf_diecu(function, &unit, NULL, NULL);

	const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
	struct reader reader = { function,
				 linkage,
				 producer && g_str_has_prefix(producer, "GNU "),
				 has_cfa_for_frame(function),
				 .variables = variables,
				 .claims = claims };
	bool has_result = die_type(function, &result.type);

	g_array_set_clear_func(variables, variable_deinit);
	if (has_result)
		result.place = abi_result(&reader.abi, &result.type);
	add_parameters(&reader);

	bool is_plain = may_follow_abi(&reader, &unit), follows_abi = is_plain;

	EACH_ELEMENT (const struct claim, claim, claims)
		follows_abi &= !contradicts_abi(claim);
	for (unsigned i = 0; i < claims->len; i++) {
		struct variable *variable = &g_array_index(variables, struct variable, i);

		if (!is_promoted(&reader, &unit, &variable->type))
			variable->place = judge(&reader, &g_array_index(claims, struct claim, i),
						is_plain, follows_abi);
	}
	if (has_result) {
		result.name = g_strdup(RESULT_NAME);
		result.place = follows_abi ? result.place : (struct place){ PLACE_UNKNOWN };
		g_array_append_val(variables, result);
	}
	*signature = (struct signature){ variables, follows_abi };
	return variables->len || has_types(&unit);
}

void signature_deinit(struct signature *signature)
{
	g_clear_pointer(&signature->variables, g_array_unref);
}
