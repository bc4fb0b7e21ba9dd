#include "symbols/demangle.h"

#include <glib.h>

#include "common/base/file.h"
#include "common/elf/mangling.h"
#include "common/elf/rust.h"
#include "common/elf/symtab.h"

// Last, since it defines ARRAY_SIZE too, and only a system header may do so twice.
#include LIBIBERTY_DEMANGLE_H

// libiberty gives up on a symbol of over 1,024 bytes, to spare the stack. This many are safe.
#define SYMBOL_MAX 8192

static const char *simplified(const char *symbol, struct buffer *room)
{
	return mangling_simplify((struct text){ symbol, strlen(symbol) }, room).data;
}

static char *demangle(const char *symbol, int options)
{
	AUTO_BUFFER struct buffer room = { 0 };
	char *name = rust_is_symbol(text_of(symbol)) ? rust_demangle(symbol, DMGL_NO_OPTS) : NULL;

	if (!name)
		name = cplus_demangle(simplified(symbol, &room), options | DMGL_AUTO | DMGL_ANSI);

	// libiberty names a part only after parameters.
	const char *part = options & DMGL_PARAMS ? NULL : symbol_part(text_of(symbol)).data;
	char *copy = name ? g_strconcat(name, part, NULL) : g_strdup(symbol);

	free(name);
	return copy;
}

char *demangle_to_instance(const char *symbol)
{
	return demangle(symbol, DMGL_NO_OPTS);
}

char *demangle_to_full(const char *symbol)
{
	return demangle(symbol, DMGL_PARAMS);
}

char *demangle_to_signature(const char *symbol)
{
	size_t size = strlen(symbol) - symbol_part(text_of(symbol)).size;
	g_autofree char *whole = g_strndup(symbol, size);
	char *name = demangle(whole, DMGL_PARAMS | DMGL_RET_DROP |
					     (size <= SYMBOL_MAX ? DMGL_NO_RECURSE_LIMIT : 0));

	if (!strcmp(name, whole))
		g_clear_pointer(&name, g_free);
	return name;
}

unsigned demangle_variant(const char *symbol)
{
	AUTO_BUFFER struct buffer room = { 0 };

	symbol = simplified(symbol, &room);
	// Both kinds are numbered from the outside in: deleting, complete object, base object.
	return (unsigned)is_gnu_v3_mangled_ctor(symbol) + (unsigned)is_gnu_v3_mangled_dtor(symbol);
}

// The length of the text at @at that has brackets which enclose nothing, or 0.
static size_t plain_brackets(const char *start, const char *at)
{
	static const char *const texts[] = {
		"(anonymous namespace)",
		"operator()",
		"operator<=>",
		"operator<<=",
		"operator>>=",
		"operator->*",
		"operator<<",
		"operator>>",
		"operator<=",
		"operator>=",
		"operator->",
		"operator<",
		"operator>",
	};

	if (at > start && (g_ascii_isalnum(at[-1]) || at[-1] == '_'))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		if (g_str_has_prefix(at, texts[i]))
			return strlen(texts[i]);
	}
	return 0;
}

// Steps past the brackets that open at @at. Between parentheses, < and > may be operators.
static const char *skip_brackets(const char *start, const char *at)
{
	int round = 0, angle = 0;

	do {
		size_t plain = plain_brackets(start, at);

		round += plain ? 0 : (*at == '(') - (*at == ')');
		angle += plain || round ? 0 : (*at == '<') - (*at == '>');
		at += plain ? plain : 1;
	} while (*at && (round > 0 || angle > 0));
	return at;
}

// What is left of an enclosing method once its parameters have gone.
static const char *skip_qualifiers(const char *at)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };

	for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++)
		at += g_str_has_prefix(at, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
	return at;
}

char *demangle_to_short(const char *symbol)
{
	g_autofree char *name = demangle_to_instance(symbol);

	if (rust_is_symbol(text_of(symbol))) {
		AUTO_BUFFER struct buffer brief = { 0 };

		rust_put_short(&brief, text_of(name));
		return brief.size ? g_strndup((char *)brief.data, brief.size) : g_strdup(symbol);
	}
	if (!g_str_has_prefix(symbol, "_Z"))
		return g_steal_pointer(&name);

	GString *out = g_string_new(NULL);

	for (const char *at = name; *at;) {
		size_t plain = plain_brackets(name, at);

		if (plain) {
			g_string_append_len(out, at, (gssize)plain);
			at += plain + g_str_has_prefix(at + plain, " <");
		} else if (*at == '(') {
			at = skip_qualifiers(skip_brackets(name, at));
		} else if (*at == '<') {
			at = skip_brackets(name, at);
		} else if (g_str_has_prefix(at, "[abi:") && strchr(at, ']')) {
			at = strchr(at, ']') + 1;
		} else {
			g_string_append_c(out, *at++);
		}
	}
	return g_string_free(out, false);
}
