#include "cli/command.h"

#include "base/each.h"
#include "base/suggest.h"
#include "render/message.h"

static GList *commands;
static const struct command *parsed;

// Every command takes these.
static const struct flag common_flags[] = {
	{ "quiet", NULL, FLAG_SWITCH, &quiet,
	  "Print only results and errors: no notes, warnings, hints or progress", 'q' },
	{ 0 },
};

static int command_compare(const void *a, const void *b)
{
	return strcmp(((const struct command *)a)->name, ((const struct command *)b)->name);
}

void command_register(const struct command *command)
{
	commands = g_list_insert_sorted(commands, (void *)command, command_compare);
}

const GList *command_list(void)
{
	return commands;
}

const struct command *command_find(const char *name)
{
	struct suggestion nearest = { .typed = name };

	for (const GList *link = commands; link; link = link->next) {
		const struct command *command = link->data;

		if (!strcmp(command->name, name))
			return command;
		suggestion_offer(&nearest, command->name);
	}
	if (nearest.best)
		fail("unknown command '%s'; did you mean `rectrace %s`?", name, nearest.best);
	if (name[0] == '-')
		fail("unknown command '%s'; flags go after the command, and `rectrace --help` "
		     "lists those",
		     name);
	fail("unknown command '%s'; `rectrace --help` lists the commands", name);
}

void flags_append(GArray *flags, const struct flag *table)
{
	for (; table && table->name; table++)
		g_array_append_vals(flags, table, 1);
}

GArray *command_flags(const struct command *command)
{
	GArray *flags = g_array_new(true, true, sizeof(struct flag));

	if (command->add_flags)
		command->add_flags(flags);
	for (const struct flag *const *table = command->flags; table && *table; table++)
		flags_append(flags, *table);
	flags_append(flags, common_flags);
	return flags;
}

// Finds the flag that @word names. Sets @value if the word holds one: "--depth=3" or "-oFILE".
static const struct flag *flag_find(const struct command *command, const struct flag *flags,
				    const char *word, const char **value)
{
	bool is_long = word[1] == '-';
	size_t size = is_long ? strcspn(word, "=") : 2;
	g_autofree char *name = is_long ? g_strndup(word + 2, size - 2) : g_strdup(word + 1);
	struct suggestion nearest = { .typed = name };

	*value = word[size] ? word + size + is_long : NULL;
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (is_long ? !strcmp(flag->name, name) : flag->letter == word[1])
			return flag;
		suggestion_offer(&nearest, flag->name);
	}
	if (nearest.best)
		fail("%s has no flag '%s'; did you mean --%s?", command->name, word, nearest.best);
	fail("%s has no flag '%s'; see `rectrace %s --help`", command->name, word, command->name);
}

static int flag_choose(const struct flag *flag, const char *value)
{
	g_auto(GStrv) choices = g_strsplit(flag->argument, "|", -1);

	for (int i = 0; choices[i]; i++)
		if (!g_ascii_strcasecmp(choices[i], value))
			return i;
	fail("--%s: expected %s, not '%s'", flag->name, flag->argument, value);
}

static void flag_store(const struct flag *flag, const char *value)
{
	GPtrArray **list = flag->target;

	switch (flag->type) {
	case FLAG_SWITCH:
		*(bool *)flag->target = true;
		break;
	case FLAG_TEXT:
		*(const char **)flag->target = value;
		break;
	case FLAG_LIST:
		if (!*list)
			*list = g_ptr_array_new_null_terminated(1, NULL, true);
		g_ptr_array_add(*list, (void *)value);
		break;
	case FLAG_COUNT:
		if (!g_ascii_string_to_unsigned(value, 10, 1, UINT64_MAX, flag->target, NULL))
			fail("--%s: expected a whole number from 1, not '%s'", flag->name, value);
		break;
	case FLAG_CHOICE:
		*(int *)flag->target = flag_choose(flag, value);
		break;
	}
}

bool asks_for_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}

bool command_takes(const char *name)
{
	g_autoptr(GArray) flags = command_flags(parsed);

	EACH_ELEMENT (const struct flag, flag, flags)
		if (!strcmp(flag->name, name))
			return true;
	return false;
}

bool command_parse(const struct command *command, char **arguments)
{
	g_autoptr(GArray) flags = command_flags(command);
	char **next = arguments, **kept = arguments;

	parsed = command;
	while (*next) {
		char *word = *next++;
		const char *value;

		if (!strcmp(word, "--"))
			break;
		if (word[0] != '-' || !word[1]) {
			*kept++ = word;
			if (command->runs_program)
				break;
			continue;
		}
		if (asks_for_help(word))
			return false;

		const struct flag *flag = flag_find(command, (void *)flags->data, word, &value);

		if (flag->type == FLAG_SWITCH && value)
			fail("--%s takes no value", flag->name);
		if (flag->type != FLAG_SWITCH && !value && *next && strcmp(*next, "--") != 0)
			value = *next++;
		if (flag->type != FLAG_SWITCH && !value)
			fail("--%s needs a value: %s", flag->name, flag->argument);
		flag_store(flag, value);
	}
	while (*next)
		*kept++ = *next++;
	*kept = NULL;
	return true;
}
