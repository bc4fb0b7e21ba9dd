// What a compiler has been asked to do, going by its arguments.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct command_line {
	bool has_input;
	bool has_code;  // false if every input is plain assembly, for which Clang wants no flags
	bool compiles;  // may generate code
	bool links;     // would make a program or shared object of any input
	bool is_static; // of static libraries alone
	bool static_runtime; // with the C++ library or the unwinder inside
	bool has_icf;        // passes --icf to the linker
	char *output;        // of a link
	GPtrArray *options;  // char *: the options, with those after -Xclang
	GPtrArray *target;   // char *: the arguments that choose the processor
};

void command_line_init(struct command_line *line, char *const *arguments);
void command_line_deinit(struct command_line *line);

// The last option that matches @pattern, a glob, or NULL.
const char *command_line_find(const struct command_line *line, const char *pattern);
