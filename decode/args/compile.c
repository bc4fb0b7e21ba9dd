#include "args/compile.h"

#include "base/each.h"
#include "base/order.h"
#include "base/suggest.h"
#include "base/text.h"

#define OPTIMIZED_OUT "(optimized out)"
#define NOT_SHOWN "(not shown)"
#define LISTED_MAX 12
#define VALUES_MAX 64

struct compiler {
	GArray *captures, *loads, *enumerators;
	GString *strings;
	GHashTable *offsets;      // of the strings, plus one
	GHashTable *enumerations; // the load that first had each one's enumerators, by its DIE
	GArray *pending[2];       // the loads of the function at hand: arguments and results
};

// How far a path has been followed.
struct walk {
	Dwarf_Die type;
	bool has_type;
	struct place place;
	uint64_t bit_offset; // from that place
	uint64_t bits;       // of a bit-field
	struct load load;    // the reads so far. With any, the place is memory, at what they give
};

struct compiler *compiler_create(void)
{
	struct compiler *compiler = g_new(struct compiler, 1);

	*compiler = (struct compiler){
		g_array_new(false, false, sizeof(struct capture)),
		g_array_new(false, false, sizeof(struct load)),
		g_array_new(false, false, sizeof(struct enumerator)),
		g_string_new_len("", 1),
		text_table_create(NULL),
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
		{ g_array_new(false, false, sizeof(struct load)),
		  g_array_new(false, false, sizeof(struct load)) },
	};
	return compiler;
}

void compiler_destroy(struct compiler *compiler)
{
	g_array_unref(compiler->captures);
	g_array_unref(compiler->loads);
	g_array_unref(compiler->enumerators);
	g_string_free(compiler->strings, true);
	g_hash_table_unref(compiler->offsets);
	g_hash_table_unref(compiler->enumerations);
	g_array_unref(compiler->pending[0]);
	g_array_unref(compiler->pending[1]);
	g_free(compiler);
}

static uint32_t offset_of(struct compiler *compiler, const char *string)
{
	uint32_t after = GPOINTER_TO_UINT(g_hash_table_lookup(compiler->offsets, string));

	if (!after) {
		after = (uint32_t)compiler->strings->len + 1;
		g_string_append_len(compiler->strings, string, (gssize)strlen(string) + 1);
		g_hash_table_insert(compiler->offsets, g_strdup(string), GUINT_TO_POINTER(after));
	}
	return after - 1;
}

// As the library widens what it loads.
static uint64_t widen(uint64_t number, const struct load *load)
{
	unsigned spare = 64u - load->bits;

	number <<= spare;
	return load->form == LOAD_INT ? (uint64_t)((int64_t)number >> spare) : number >> spare;
}

static void add_enumerators(struct compiler *compiler, Dwarf_Die *type, struct load *load)
{
	struct load *first = g_hash_table_lookup(compiler->enumerations, type->addr);
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct enumerator));

	if (!first) {
		first = g_new0(struct load, 1);
		g_hash_table_insert(compiler->enumerations, type->addr, first);
		type_describe(type, first);
		first->first_enumerator = compiler->enumerators->len;
		EACH_CHILD (child, type) {
			if (dwarf_tag(&child) != DW_TAG_enumerator || !dwarf_diename(&child))
				continue;

			struct enumerator one = { widen(die_number(&child, DW_AT_const_value, 0),
							first),
						  offset_of(compiler, dwarf_diename(&child)) };

			g_array_append_val(list, one);
		}
		// The sort is stable, so of two names for one value the first stays.
		g_array_sort(list, compare_u64_at);
		EACH_ELEMENT (struct enumerator, one, list)
			if (one == (void *)list->data || one->value != one[-1].value)
				g_array_append_val(compiler->enumerators, *one);
		first->enumerators = compiler->enumerators->len - first->first_enumerator;
	}
	load->first_enumerator = first->first_enumerator;
	load->enumerators = first->enumerators;
}

static bool is_lost(const struct walk *walk)
{
	return walk->place.kind < PLACE_WORDS;
}

// Makes the load's word hold the @bits at the walk's place, from its `shift` on.
static void fetch(struct walk *walk, uint64_t bits)
{
	struct load *load = &walk->load;
	bool is_memory = walk->place.kind == PLACE_MEMORY;
	uint64_t word = is_memory ? 0 : walk->bit_offset / 64;
	uint64_t shift = walk->bit_offset % (is_memory ? 8 : 64);
	int64_t offset = walk->place.offset + (int64_t)(walk->bit_offset / 8);

	if (is_lost(walk))
		return;
	if (word > 1 || shift + bits > 64 || offset != (int32_t)offset ||
	    walk->place.words[word].source == SOURCES) {
		walk->place.kind = PLACE_UNKNOWN;
		return;
	}
	if (!load->reads) {
		load->source = (uint8_t)walk->place.words[word].source;
		load->number = walk->place.words[word].number;
	}
	walk->place.words[0] = walk->place.words[word];
	load->shift = (uint8_t)shift;
	if (is_memory)
		load->offsets[load->reads++] = (int32_t)offset;
}

// Goes from a pointer to what it points to. One read is kept for the value itself.
static bool follow_pointer(struct walk *walk, GError **error)
{
	if (walk->load.reads + 2 > LOAD_READS_MAX)
		return set_error(error, "it follows too many pointers");
	fetch(walk, 64);
	if (!is_lost(walk))
		walk->place.kind = PLACE_MEMORY;
	walk->place.offset = 0;
	walk->bit_offset = 0;
	return true;
}

// "; did you mean ...? There are ...", to g_free().
static char *list_names(const char *typed, const GPtrArray *names)
{
	struct suggestion nearest = { .typed = typed };
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < names->len; i++) {
		suggestion_offer(&nearest, names->pdata[i]);
		if (i <= LISTED_MAX)
			g_string_append_printf(text, "%s%s", i ? ", " : "; there are ",
					       i < LISTED_MAX ? (char *)names->pdata[i]
							      : "and more");
	}
	if (nearest.best)
		g_string_printf(text, "; did you mean '%s'?", nearest.best);
	return g_string_free(text, false);
}

static bool take_member(struct walk *walk, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct member member;

	if (type_is_pointer(&walk->type)) {
		if (!die_type(&walk->type, &walk->type))
			return set_error(error, "'%s' is asked of a void *, which has no members",
					 name);
		if (!follow_pointer(walk, error))
			return false;
	}

	const char *title = dwarf_diename(&walk->type) ?: "the structure";

	if (!type_is_structure(&walk->type))
		return set_error(error, "'%s' is asked of something that is no structure", name);
	if (dwarf_hasattr(&walk->type, DW_AT_declaration))
		return set_error(error,
				 "%s is only declared in the function's source file, so its "
				 "members are not known",
				 title);
	if (!member_find(&walk->type, name, &member, names)) {
		g_autofree char *list = list_names(name, names);

		return set_error(error, "%s has no member '%s'%s", title, name, list);
	}
	walk->type = member.type;
	walk->bit_offset += member.bit_offset;
	walk->bits = member.bits;
	return true;
}

static unsigned dimensions_of(Dwarf_Die *array)
{
	unsigned count = 0;

	EACH_CHILD (child, array)
		count += dwarf_tag(&child) == DW_TAG_subrange_type;
	return count;
}

// @size is that of an element if DWARF has none.
static bool take_element(struct walk *walk, int32_t index, uint64_t size, GError **error)
{
	bool is_array = walk->has_type && dwarf_tag(&walk->type) == DW_TAG_array_type;

	if (is_array && dimensions_of(&walk->type) != 1)
		return set_error(error, "[%d] is asked of an array with several dimensions", index);
	if (!is_array && walk->has_type && !type_is_pointer(&walk->type))
		return set_error(error, "[%d] is asked of something that is no array or pointer",
				 index);
	if (!is_array && !follow_pointer(walk, error))
		return false;
	walk->has_type = walk->has_type && die_type(&walk->type, &walk->type);
	size = walk->has_type ? type_size(&walk->type) : size;
	if (size > INT32_MAX || (!size && index))
		return set_error(error, "the size of element [%d] is not known", index);
	if (walk->place.kind == PLACE_MEMORY)
		walk->place.offset += index * (int64_t)size;
	else
		walk->bit_offset += 8 * (uint64_t)index * size;
	return true;
}

// An array of no size is the open end of its structure.
static bool take_array_as_string(struct walk *walk, const struct given_type *given)
{
	int64_t offset = walk->place.offset + (int64_t)(walk->bit_offset / 8);
	uint64_t size = type_size(&walk->type);
	struct load *load = &walk->load;
	Dwarf_Die element;

	if (dwarf_tag(&walk->type) != DW_TAG_array_type || dimensions_of(&walk->type) != 1 ||
	    !die_type(&walk->type, &element) ||
	    !(given ? given->form == LOAD_STRING : type_is_char(&element)))
		return false;
	if (walk->place.kind == PLACE_WORDS || offset != (int32_t)offset)
		walk->place.kind = PLACE_UNKNOWN;
	load->source = (uint8_t)walk->place.words[0].source;
	load->number = walk->place.words[0].number;
	load->offsets[load->reads] = (int32_t)offset;
	load->array_size = (uint16_t)(size && size < UINT16_MAX ? size : UINT16_MAX);
	load->form = LOAD_STRING;
	load->bits = 64;
	return true;
}

static struct load remark(struct compiler *compiler, const char *text)
{
	return (struct load){ .form = LOAD_REMARK, .number = offset_of(compiler, text) };
}

// Turns the end of a walk into its load.
static bool finish(struct compiler *compiler, struct walk *walk, const struct given_type *given,
		   GError **error)
{
	struct load *load = &walk->load;

	if (!walk->has_type && !given)
		return set_error(error,
				 "its type is not known; give one after it, as in /int or /string");
	if (!walk->has_type || !take_array_as_string(walk, given)) {
		bool is_scalar = walk->has_type && type_describe(&walk->type, load);

		if (!is_scalar && !given) {
			*load = remark(compiler, NOT_SHOWN);
			return true;
		}
		load->bits = walk->bits ? (uint8_t)MIN(walk->bits, 64) : load->bits;
		if (given && walk->has_type &&
		    (!is_scalar || given->bits > load->bits ||
		     ((given->form == LOAD_FLOAT || load->form == LOAD_FLOAT) &&
		      (given->form != load->form || given->bits != load->bits))))
			return set_error(error, "by its own type, it cannot be read as %s",
					 given->name);
		if (given) {
			load->form = (uint8_t)given->form;
			load->bits = given->bits;
		} else if (dwarf_tag(&walk->type) == DW_TAG_enumeration_type) {
			add_enumerators(compiler, &walk->type, load);
		}
		fetch(walk, load->bits);
	}
	if (is_lost(walk))
		*load = remark(compiler,
			       walk->place.kind == PLACE_UNKNOWN ? NOT_KNOWN : OPTIMIZED_OUT);
	return true;
}

static void add_load(struct compiler *compiler, const char *root, const char *key, struct load load)
{
	GArray *pending = compiler->pending[!strcmp(root, RESULT_NAME)];

	load.key = offset_of(compiler, key);
	EACH_ELEMENT (struct load, earlier, pending) {
		if (earlier->key == load.key) {
			*earlier = load;
			return;
		}
	}
	if (pending->len < VALUES_MAX)
		g_array_append_val(pending, load);
}

// The places that need no DWARF: arg1, farg1 and the result.
static bool start_by_abi(struct walk *walk, const struct target *target,
			 const struct wanted_value *value)
{
	const char *root = value->root;
	bool is_float = *root == 'f';
	guint64 number;

	if (!target->signature && !strcmp(root, RESULT_NAME))
		walk->place = value->type && value->type->form == LOAD_FLOAT && !value->steps->len
				      ? place_of_word(SOURCE_VECTOR, 0)
				      : place_of_word(SOURCE_REGISTER, REGISTER_RAX);
	else if (g_str_has_prefix(root + is_float, "arg") &&
		 g_ascii_string_to_unsigned(root + is_float + 3, 10, 1, VALUES_MAX, &number, NULL))
		walk->place = abi_nth((unsigned)number - 1, is_float);
	else
		return false;
	if (!target->follows_abi)
		walk->place.kind = PLACE_UNKNOWN;
	return true;
}

static bool start(struct walk *walk, const struct target *target, const struct wanted_value *value,
		  GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	EACH_ELEMENT (const struct variable, variable,
		      target->signature ? target->signature->variables : NULL) {
		if (!strcmp(variable->name, value->root)) {
			*walk = (struct walk){ variable->type, true, variable->place };
			return true;
		}
		g_ptr_array_add(names, variable->name);
	}
	if (start_by_abi(walk, target, value)) {
		if (value->type && value->type->form == LOAD_FLOAT && !value->steps->len &&
		    *value->root == 'a')
			return set_error(error,
					 "floating-point arguments are counted apart, from farg1");
		return true;
	}
	EACH_POINTER (const struct wanted_value, known,
		      target->known ? target->known->values : NULL)
		g_ptr_array_add(names, known->key);
	if (!target->signature && !target->known)
		return set_error(error,
				 "it has no debug information to say where '%s' is; build it with "
				 "-g, or give the place and type, as in %s=arg1/string",
				 value->root, value->root);

	g_autofree char *list = list_names(value->root, names);

	if (!strcmp(value->root, RESULT_NAME))
		return set_error(error, "it returns nothing");
	return set_error(error, "it has no parameter '%s'%s", value->root, list);
}

static bool compile(struct compiler *compiler, const struct target *target,
		    const struct wanted_value *value, GError **error)
{
	struct walk walk = { 0 };

	if (!start(&walk, target, value, error))
		return false;
	for (unsigned i = 0; i < value->steps->len; i++) {
		const struct path_step *step = &g_array_index(value->steps, struct path_step, i);
		bool is_last = i + 1 == value->steps->len;

		if (step->member && !walk.has_type)
			return set_error(error,
					 "'%s' is asked of something whose type is not known; "
					 "count words instead, as in arg1[2]",
					 step->member);
		if (step->member
			    ? !take_member(&walk, step->member, error)
			    : !take_element(&walk, step->index,
					    is_last && value->type ? value->type->bits / 8u : 8,
					    error))
			return false;
	}
	if (!finish(compiler, &walk, value->type, error))
		return false;
	add_load(compiler, value->root, value->key, walk.load);
	return true;
}

bool compiler_add(struct compiler *compiler, const struct target *target,
		  const struct wanted_value *value, GError **error)
{
	EACH_POINTER (const struct wanted_value, known,
		      target->known ? target->known->values : NULL) {
		if (strcmp(known->key, value->root) != 0 ||
		    (known->steps->len && value->steps->len))
			continue;

		bool has_steps = value->steps->len;
		struct wanted_value both = { value->text, value->key, known->root,
					     has_steps ? value->steps : known->steps,
					     value->type || has_steps ? value->type : known->type };

		return compile(compiler, target, &both, error);
	}
	return compile(compiler, target, value, error);
}

bool compiler_add_all(struct compiler *compiler, const struct target *target, GError **error)
{
	if (!target->signature && !target->known)
		return set_error(error,
				 "it has no debug information; build it with -g, or give places "
				 "and types, as in FUNCTION:key=arg1/string:return/int");
	EACH_POINTER (const struct wanted_value, known,
		      target->known ? target->known->values : NULL)
		compile(compiler, target, known, NULL);
	EACH_ELEMENT (const struct variable, variable,
		      target->signature ? target->signature->variables : NULL) {
		struct walk walk = { variable->type, true, variable->place };

		finish(compiler, &walk, NULL, NULL);
		add_load(compiler, variable->name, variable->name, walk.load);
	}
	return true;
}

void compiler_end(struct compiler *compiler, uint32_t start, uint32_t size)
{
	GArray **pending = compiler->pending;
	struct capture capture = { start, size, compiler->loads->len, (uint16_t)pending[0]->len,
				   (uint16_t)pending[1]->len };

	for (size_t i = 0; i < 2; i++) {
		g_array_append_vals(compiler->loads, pending[i]->data, pending[i]->len);
		g_array_set_size(pending[i], 0);
	}
	g_array_append_val(compiler->captures, capture);
}

void compiler_add_part(struct compiler *compiler, uint32_t start, uint32_t size)
{
	struct capture last =
		g_array_index(compiler->captures, struct capture, compiler->captures->len - 1);
	struct capture part = { start, size, last.first_load + last.arguments, 0, last.results };

	g_array_append_val(compiler->captures, part);
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct capture *)a)->start, ((const struct capture *)b)->start);
}

static void put_array(struct buffer *out, GArray *array)
{
	buffer_put(out, array->data, (size_t)array->len * g_array_get_element_size(array));
}

void compiler_write(struct compiler *compiler, GHashTable *replaced, struct buffer *out)
{
	struct captures_head head = { compiler->captures->len, compiler->loads->len,
				      compiler->enumerators->len,
				      (uint32_t)compiler->strings->len };

	if (!head.captures)
		return;
	EACH_ELEMENT (struct capture, capture, compiler->captures)
		capture->replaces_hooks =
			g_hash_table_contains(replaced, GUINT_TO_POINTER(capture->start));
	g_array_sort(compiler->captures, by_start);
	buffer_put(out, &head, sizeof(head));
	put_array(out, compiler->captures);
	put_array(out, compiler->loads);
	put_array(out, compiler->enumerators);
	buffer_put(out, compiler->strings->str, compiler->strings->len);
}
