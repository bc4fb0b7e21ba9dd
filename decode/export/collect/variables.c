#include "export/collect/variables.h"

#include <stdbool.h>

#include "render/message.h"

const char *variable_text(const char *name)
{
	const char *value = g_getenv(name);

	return value && *value ? value : NULL;
}

uint64_t variable_number(const char *name, uint64_t least, uint64_t fallback)
{
	g_autofree char *value = g_strdup(variable_text(name));
	uint64_t number = fallback;

	if (value &&
	    !g_ascii_string_to_unsigned(g_strstrip(value), 10, least, INT32_MAX, &number, NULL)) {
		warn_user("%s='%s' is ignored: expected a whole number from %" G_GUINT64_FORMAT,
			  name, value, least);
		return fallback;
	}
	return number;
}

GPtrArray *variable_pairs(const char *name)
{
	g_auto(GStrv) entries = g_strsplit(variable_text(name) ? g_getenv(name) : "", ",", -1);
	GPtrArray *pairs = g_ptr_array_new_with_free_func(g_free);

	for (int i = 0; entries[i]; i++) {
		char *key = g_strstrip(entries[i]), *equals = strchr(key, '=');
		char *value = equals && equals != key
				      ? g_uri_unescape_string(g_strstrip(equals + 1), NULL)
				      : NULL;

		if (value) {
			*equals = '\0';
			g_ptr_array_add(pairs, g_utf8_make_valid(g_strstrip(key), -1));
			g_ptr_array_add(pairs, value);
		} else if (*key) {
			// Not quoted, since it may be a secret.
			warn_user("entry %d of %s is ignored: expected KEY=VALUE, with %%25 for %%",
				  i + 1, name);
		}
	}
	return pairs;
}

const char *variable_choose(const char *const *prefixes, const char *suffix)
{
	for (;; prefixes++) {
		g_autofree char *name = g_strconcat(*prefixes, suffix, NULL);

		if (variable_text(name) || !prefixes[1])
			return g_intern_string(name);
	}
}
