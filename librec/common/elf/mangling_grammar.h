// The grammar of C++ symbols: the Itanium C++ ABI, section 5.1, and what Clang 18 added to it.
//
// Each part of a symbol has a letter, and rules. The first rule whose prefix comes next applies,
// and gives the steps to take. A step is the letter of another part, or one of these:
//
//	@	take the prefix, or write `instead` in its place
//	E	take an E
//	i	take an identifier, with its length
//	y v	take all up to and with the next _, or the next E
//	$ %	take a reference to a substitution, in a name or as a type
//	( {	a substitution may begin here; with a brace, it is the inside of a nested name
//	+	what has come since then is a substitution
//	) .	the same, and no more begin there; or only the latter
//	[ ]	the simple form leaves out what is between these
#pragma once

struct mangling_rule {
	// Parted by spaces. ? is any character, # any digit, and > a digit that is not taken.
	const char *prefixes;
	const char *steps;
	const char *instead;
};

// The rules of a part, which end with a row of zeroes.
extern const struct mangling_rule *const mangling_grammar[128];
