#include "common/elf/rust.h"

#define HASH_PREFIX "17h"
#define HASH_DIGITS 16

static bool has_at(struct text text, size_t at, const char *string)
{
	return text_equal(text_slice(text, at, strlen(string)), text_of(string));
}

bool rust_is_symbol(struct text symbol)
{
	if (has_at(symbol, 0, "_R"))
		return true;
	return has_at(symbol, 0, "_ZN") && has_at(symbol, symbol.size - 1, "E") &&
	       has_at(symbol, symbol.size - 1 - HASH_DIGITS - strlen(HASH_PREFIX), HASH_PREFIX);
}

// Arguments follow a name. Any other bracket opens the type that a method belongs to.
static bool opens_arguments(struct text name, size_t at)
{
	if (has_at(name, at, "::<"))
		return !has_at(name, at, "::<impl ");
	return at && name.data[at] == '<' && !strchr(" :<([&", name.data[at - 1]);
}

// Return: the place after the bracket that closes the first one from @at on.
static size_t skip_arguments(struct text name, size_t at)
{
	for (size_t depth = 0; at < name.size; at++) {
		// The older mangling writes an arrow with a dot.
		if (has_at(name, at, "->") || has_at(name, at, ".>"))
			at++;
		else if (name.data[at] == '<')
			depth++;
		else if (name.data[at] == '>' && !--depth)
			return at + 1;
	}
	return at;
}

void rust_put_short(struct buffer *out, struct text name)
{
	for (size_t at = 0; at < name.size;) {
		if (opens_arguments(name, at))
			at = skip_arguments(name, at);
		else
			buffer_put(out, &name.data[at++], 1);
	}
}
