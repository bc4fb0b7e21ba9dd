#include "read/spelling.h"

#include "base/escape.h"
#include "common/elf/rust.h"
#include "common/elf/symtab.h"
#include "read/name_groups.h"
#include "read/shorten.h"
#include "symbols/demangle.h"

// Up to this width, the arguments that tell a name apart are written out with all in them.
#define ROOMY_COLUMNS 72

GArray *name_outline(const struct name *name, char **signature)
{
	bool is_function = name->kind == SITE_FUNCTION;

	*signature =
		is_function && *name->symbol == '_' ? demangle_to_signature(name->symbol) : NULL;
	return *signature ? outline_create(*signature, rust_is_symbol(text_of(name->symbol)))
			  : NULL;
}

// Escapes @text and @notes. Most names need no copy, since they are shown as they are.
static const char *keep(GStringChunk *strings, const struct name *name, const char *text,
			const char *notes)
{
	g_autoptr(GString) escaped = g_string_new(NULL);

	escape_append(escaped, text_of(text), ESCAPE_TERMINAL);
	escape_append(escaped, text_of(notes), ESCAPE_TERMINAL);
	return strcmp(escaped->str, name->text) ? g_string_chunk_insert_const(strings, escaped->str)
						: name->text;
}

static const char *keep_outline(GStringChunk *strings, const struct name *name,
				const GArray *outline, enum outline_detail detail)
{
	g_autofree char *text = outline_text(outline, 0, detail);
	g_autofree char *whole = g_strconcat(text, symbol_part(text_of(name->symbol)).data, NULL);

	return keep(strings, name, whole, detail == OUTLINE_BARE ? NULL : name->notes);
}

void name_spell_alone(struct name *name, GStringChunk *strings)
{
	g_autofree char *signature = NULL;
	g_autoptr(GArray) outline =
		rust_is_symbol(text_of(name->symbol)) ? NULL : name_outline(name, &signature);
	// One that could not be taken apart still has its lists.
	bool is_parsed = outline && outline->len > 2;
	const char *plain = is_parsed ? keep_outline(strings, name, outline, OUTLINE_BARE)
				      : keep(strings, name, name->brief ?: name->text, NULL);
	const char *lean =
		text_of(name->notes).size ? keep(strings, name, plain, name->notes) : plain;

	name->spelling = (struct spelling){ plain, lean, lean };
}

// @group holds functions that are the same but for their lists and quiet pieces.
static void spell_together(const GPtrArray *group, GStringChunk *strings)
{
	g_autoptr(GPtrArray) signatures = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) outlines =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	EACH_POINTER (const struct name, name, group) {
		char *signature;
		GArray *outline = name_outline(name, &signature);

		g_ptr_array_add(outlines, outline ?: outline_create(name->spelling.plain, false));
		g_ptr_array_add(signatures, signature);
	}
	outlines_contrast(outlines);
	for (unsigned i = 0; i < group->len; i++) {
		struct name *name = group->pdata[i];
		struct spelling *spelling = &name->spelling;

		if (!signatures->pdata[i] || !outline_piece(outlines->pdata[i], 0)->is_needed)
			continue;
		spelling->lean = keep_outline(strings, name, outlines->pdata[i], OUTLINE_NEEDED);
		spelling->roomy = keep_outline(strings, name, outlines->pdata[i], OUTLINE_ROOMY);
		if (text_columns(spelling->roomy) > ROOMY_COLUMNS)
			spelling->roomy = spelling->lean;
	}
}

// If two names still read alike, each gets its tag, unless it is shown just as it was recorded.
static void claim(GHashTable *owners, struct name *name, const char *text)
{
	struct name *owner = g_hash_table_lookup(owners, text);

	if (!owner) {
		g_hash_table_insert(owners, (char *)text, name);
	} else if (strcmp(owner->key, name->key) != 0) {
		owner->spelling.needs_tag = owner->spelling.lean != owner->text;
		name->spelling.needs_tag = name->spelling.lean != name->text;
	}
}

void spellings_assign(const GPtrArray *names, const struct run_options *options,
		      GStringChunk *strings)
{
	g_autoptr(name_groups_t) groups = name_groups_create();
	g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) spelt = g_ptr_array_new();
	bool any_changed = false;

	EACH_POINTER (struct name, name, names) {
		if (name->kind > SITE_FUNCTION)
			continue;
		name_spell_alone(name, strings);
		g_ptr_array_add(spelt, name);
		if (name->kind == SITE_FUNCTION)
			name_groups_add(groups, text_of(name->spelling.plain), name);
	}
	EACH_POINTER (const GPtrArray, group, groups->all)
		if (group->len > 1)
			spell_together(group, strings);
	EACH_POINTER (const struct name, name, spelt)
		any_changed |= name->spelling.lean != name->text;
	for (unsigned i = 0; any_changed && i < spelt->len; i++) {
		struct name *name = spelt->pdata[i];

		claim(owners, name, name->spelling.lean);
		claim(owners, name, name->spelling.roomy);
	}
	names_shorten(spelt, options, strings);
}
