// Follows the Itanium C++ ABI, section 5.1. A function's own name comes first in its symbol, so it
// never refers back to a substitution, and template arguments need only be stepped over.
#include "policy/demangle.h"

#include <stdio.h>

#include "common/elf/mangling.h"

struct demangler {
	struct cursor cur;
	struct buffer *out;
	struct text last; // the identifier that a constructor would repeat
	bool started, ended;
};

static char peek(const struct cursor *cur, size_t ahead)
{
	return (char)(ahead < cur->left ? cur->at[ahead] : 0);
}

static bool among(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool accept(struct cursor *cur, const char *prefix)
{
	size_t size = strlen(prefix);

	return size <= cur->left && !memcmp(cur->at, prefix, size) && cursor_take(cur, size).size;
}

static uint64_t take_decimal(struct cursor *cur)
{
	uint64_t value = 0;

	while (is_digit(peek(cur, 0)))
		value = value * 10 + (uint64_t)(cursor_take(cur, 1).data[0] - '0');
	return value;
}

static struct text take_identifier(struct cursor *cur)
{
	return cursor_take(cur, take_decimal(cur));
}

static void put(struct demangler *dm, const char *prefix, struct text name)
{
	if (dm->started)
		buffer_put(dm->out, "::", 2);
	buffer_put(dm->out, prefix, strlen(prefix));
	buffer_put(dm->out, name.data, name.size);
	dm->started = true;
}

static bool take_operator(struct demangler *dm)
{
	static const char *const operators[] = {
		"nw new", "na new[]", "dl delete", "da delete[]", "ps+",  "ng-",         "ad&",
		"de*",    "co~",      "pl+",       "mi-",         "ml*",  "dv/",         "rm%",
		"an&",    "or|",      "eo^",       "aS=",         "pL+=", "mI-=",        "mL*=",
		"dV/=",   "rM%=",     "aN&=",      "oR|=",        "eO^=", "ls<<",        "rs>>",
		"lS<<=",  "rS>>=",    "eq==",      "ne!=",        "lt<",  "gt>",         "le<=",
		"ge>=",   "ss<=>",    "nt!",       "aa&&",        "oo||", "pp++",        "mm--",
		"cm,",    "pm->*",    "pt->",      "cl()",        "ix[]", "aw co_await", "cvb bool",
	};

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		size_t size = operators[i][1] == 'v' && operators[i][0] == 'c' ? 3 : 2;
		char code[4] = { 0 };

		memcpy(code, operators[i], size);
		if (accept(&dm->cur, code)) {
			put(dm, "operator", text_of(operators[i] + size));
			return true;
		}
	}
	return false;
}

static bool take_abbreviation(struct demangler *dm)
{
	static const char *const classes[][2] = {
		{ "Sa", "allocator" },     { "Sb", "basic_string" },  { "Ss", "basic_string" },
		{ "Si", "basic_istream" }, { "So", "basic_ostream" }, { "Sd", "basic_iostream" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (accept(&dm->cur, classes[i][0])) {
			put(dm, "std::", dm->last = text_of(classes[i][1]));
			return true;
		}
	}
	return false;
}

static void take_lambda(struct demangler *dm)
{
	char name[32];

	mangling_skip(&dm->cur, MANGLED_LAMBDA);
	snprintf(name, sizeof(name), "{lambda#%u}",
		 is_digit(peek(&dm->cur, 0)) ? (unsigned)take_decimal(&dm->cur) + 2 : 1);
	accept(&dm->cur, "_");
	put(dm, "", text_of(name));
}

// An inherited constructor goes by the name of its base class, which ends the name.
static void take_inherited(struct demangler *dm)
{
	struct cursor *cur = &dm->cur;

	cursor_take(cur, 1);

	bool nested = accept(cur, "N");

	while (!cur->failed && (is_digit(peek(cur, 0)) || among(peek(cur, 0), "SI"))) {
		if (peek(cur, 0) == 'I') {
			mangling_skip(cur, MANGLED_ARGUMENTS);
		} else if (peek(cur, 0) == 'S') {
			if (!accept(cur, "St"))
				mangling_skip(cur, MANGLED_SUBSTITUTION);
		} else {
			dm->last = take_identifier(cur);
			if (!nested)
				break;
		}
	}
	put(dm, "", dm->last);
	dm->ended = true;
}

// One part of a qualified name, with its tags and template arguments.
static bool take_component(struct demangler *dm)
{
	struct cursor *cur = &dm->cur;

	if (accept(cur, "St"))
		put(dm, "", text_of("std"));
	accept(cur, "F"); // a friend with a constraint
	accept(cur, "L"); // internal linkage
	if (accept(cur, "12_GLOBAL__N_1")) {
		put(dm, "", text_of("(anonymous namespace)"));
	} else if (is_digit(peek(cur, 0))) {
		put(dm, "", dm->last = take_identifier(cur));
	} else if (among(peek(cur, 0), "CD") && is_digit(peek(cur, 1))) {
		put(dm, cursor_take(cur, 2).data[0] == 'D' ? "~" : "", dm->last);
	} else if (accept(cur, "CI")) {
		take_inherited(dm);
		return true;
	} else if (accept(cur, "Ul")) {
		take_lambda(dm);
	} else if (!take_abbreviation(dm) && !take_operator(dm)) {
		return false;
	}
	while (accept(cur, "B"))
		take_identifier(cur);
	mangling_skip(cur, MANGLED_ARGUMENTS);
	accept(cur, "M"); // the member whose initializer holds a lambda
	return !cur->failed;
}

static bool take_name(struct demangler *dm)
{
	if (!accept(&dm->cur, "N"))
		return take_component(dm);
	while (among(peek(&dm->cur, 0), "rVKROH"))
		cursor_take(&dm->cur, 1);
	while (!dm->ended && !accept(&dm->cur, "E")) {
		if (!take_component(dm))
			return false;
	}
	return true;
}

bool demangle_short(struct buffer *out, struct text symbol)
{
	struct demangler dm = { .cur = cursor_of(symbol), .out = out };
	unsigned enclosing = 0;

	if (!accept(&dm.cur, "_Z"))
		return false;
	// A local name is Z, the enclosing function with its parameters, E, and the name itself.
	while (accept(&dm.cur, "Z"))
		enclosing++;
	for (; enclosing; enclosing--) {
		if (!take_name(&dm))
			return false;
		mangling_skip(&dm.cur, MANGLED_PARAMETERS);
		if (!accept(&dm.cur, "E"))
			return false;
	}
	return take_name(&dm) && !out->failed;
}
