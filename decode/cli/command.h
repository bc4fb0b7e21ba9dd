// A command is one file that registers itself with COMMAND(). Its flags are a table, which yields
// the parser and the help.
#pragma once

#include <stdint.h>

#include "base/errors.h"

// What a flag's target points to.
enum flag_type {
	FLAG_SWITCH, // bool
	FLAG_TEXT,   // const char *
	FLAG_LIST,   // GPtrArray * of const char *, NULL-terminated; stays NULL if never given
	FLAG_COUNT,  // uint64_t, from 1
	FLAG_CHOICE, // int: the position of the value among the words of `argument`, "a|b|c"
};

// A table of flags ends with a row of zeroes.
struct flag {
	const char *name;     // without the dashes
	const char *argument; // its form, for help; NULL for a switch
	enum flag_type type;
	void *target;
	const char *help;
	char letter; // of the short form, or 0
};

struct example {
	const char *line; // what follows "rectrace "
	const char *purpose;
};

struct command {
	const char *name;
	const char *operands; // their form, for help
	const char *summary;  // one line
	const char *details;  // a paragraph, or NULL
	const struct flag *const *flags;
	const struct example *examples;
	void (*add_flags)(GArray *flags); // appends those that come from another table; or NULL
	bool runs_program;                // flags end at the first operand
	enum status (*run)(char **operands);
};

#define FLAG_TABLES(...) ((const struct flag *const[]){ __VA_ARGS__, NULL })
#define EXAMPLES(...) ((const struct example[]){ __VA_ARGS__, { 0 } })

// Defines a struct @type named @id, and passes it to @add before main() begins.
#define REGISTERED(type, add, id, ...)                                        \
	static const struct type id##_##type = { .name = #id, __VA_ARGS__ };  \
	__attribute__((constructor)) static void id##_##type##_register(void) \
	{                                                                     \
		add(&id##_##type);                                            \
	}                                                                     \
	struct type

// COMMAND(tree, .summary = "...", .run = tree_run) defines `rectrace tree`.
#define COMMAND(...) REGISTERED(command, command_register, __VA_ARGS__)

void command_register(const struct command *command);

// Every struct command, by name.
const GList *command_list(void);

// Ends the program, naming the nearest command, if there is no such one.
const struct command *command_find(const char *name);

// Every struct flag of @command, in the order of its help. The caller frees the array.
GArray *command_flags(const struct command *command);
void flags_append(GArray *flags, const struct flag *table);

bool asks_for_help(const char *word);

// Stores the flags among @arguments in their targets, and leaves only the operands in @arguments.
// Return: false if a flag asks for help.
bool command_parse(const struct command *command, char **arguments);

// Whether the command that has been parsed has a flag of this @name.
bool command_takes(const char *name);
