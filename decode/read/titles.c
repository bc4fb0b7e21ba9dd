#include "read/titles.h"

#include "read/name_groups.h"
#include "symbols/demangle.h"

// A way to say more about @name, the @place-th of those that share its text. Return: the new text.
typedef char *refinement(const struct name *name, unsigned place);

static char *with_template_arguments(const struct name *name, G_GNUC_UNUSED unsigned place)
{
	return demangle_to_instance(name->symbol);
}

static char *with_parameters(const struct name *name, G_GNUC_UNUSED unsigned place)
{
	return demangle_to_full(name->symbol);
}

static char *with_note(const struct name *name, const char *note)
{
	return note ? g_strdup_printf("%s (%s)", name->text, note) : g_strdup(name->text);
}

// The destructor that `delete` calls is a function of its own, which calls the other.
static char *with_role(const struct name *name, G_GNUC_UNUSED unsigned place)
{
	return with_note(name, g_str_has_suffix(name->symbol, "D0Ev") ? "deleting" : NULL);
}

// A call into another module encloses the function that it leads to, if that is traced too.
static char *with_import(const struct name *name, G_GNUC_UNUSED unsigned place)
{
	return with_note(name, name->imported ? "import" : NULL);
}

static char *with_file(const struct name *name, G_GNUC_UNUSED unsigned place)
{
	return with_note(name, file_name(name->file));
}

static char *with_module(const struct name *name, G_GNUC_UNUSED unsigned place)
{
	return with_note(name, file_name(name->module));
}

static char *with_number(const struct name *name, unsigned place)
{
	return g_strdup_printf("%s #%u", name->text, place + 1);
}

// Applies @refine to the names in @group, if that tells any of them apart.
static void refine_group(const GPtrArray *group, refinement *refine, GStringChunk *strings)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	bool helps = false;

	for (unsigned i = 0; i < group->len; i++) {
		g_ptr_array_add(texts, refine(group->pdata[i], i));
		helps |= strcmp(texts->pdata[0], texts->pdata[i]) != 0;
	}
	for (unsigned i = 0; helps && i < group->len; i++)
		((struct name *)group->pdata[i])->text =
			g_string_chunk_insert(strings, texts->pdata[i]);
}

// Return: whether any two names had the same text.
static bool refine_all(const GPtrArray *functions, refinement *refine, GStringChunk *strings)
{
	g_autoptr(name_groups_t) groups = name_groups_create();

	EACH_POINTER (struct name, name, functions)
		name_groups_add(groups, text_of(name->text), name);
	EACH_POINTER (const GPtrArray, group, groups->all)
		if (group->len > 1)
			refine_group(group, refine, strings);
	return groups->all->len < functions->len;
}

void titles_assign(const GPtrArray *functions, bool full_names, GStringChunk *strings)
{
	static refinement *const notes[] = {
		with_role, with_import, with_file, with_module, with_number,
	};

	EACH_POINTER (struct name, name, functions) {
		g_autofree char *brief = demangle_to_short(name->symbol);
		g_autofree char *full = full_names ? demangle_to_full(name->symbol) : NULL;

		name->brief = g_string_chunk_insert(strings, brief);
		name->text = full ? g_string_chunk_insert(strings, full) : name->brief;
	}

	bool alike = refine_all(functions, with_template_arguments, strings) &&
		     refine_all(functions, with_parameters, strings);

	EACH_POINTER (struct name, name, functions)
		name->notes = name->text;
	for (size_t i = 0; alike && i < G_N_ELEMENTS(notes); i++)
		alike = refine_all(functions, notes[i], strings);
	EACH_POINTER (struct name, name, functions)
		name->notes = name->text + strlen(name->notes);
}
