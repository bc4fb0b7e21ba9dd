#include "launch/setting_flags.h"

#include "cli/command.h"
#include "render/message.h"

// What the flag of one setting was given.
struct choice {
	char *help;
	char *flag;
	const char *value;
	GPtrArray *values; // for one that may be repeated
	bool on;           // for a setting that takes no argument
};

static struct choice *choices; // by row of setting_table

void setting_flags_add(GArray *flags)
{
	if (!choices)
		choices = g_new0(struct choice, setting_count);
	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *setting = &setting_table[i];
		struct choice *choice = &choices[i];

		if (!choice->flag) {
			choice->flag =
				g_strdelimit(g_strconcat("--", setting->name, NULL), "_", '-');
			choice->help = g_strdup(setting->help);
			*choice->help = g_ascii_toupper(*choice->help);
		}
		struct flag flag = {
			.name = choice->flag + strlen("--"),
			.argument = setting->argument,
			.type = setting->argument ? FLAG_TEXT : FLAG_SWITCH,
			.target = setting->argument ? (void *)&choice->value : &choice->on,
			.help = choice->help,
			.letter = strcmp(setting->name, "output") ? 0 : 'o',
		};

		if (setting->separator) {
			flag.type = FLAG_LIST;
			flag.target = &choice->values;
		}
		g_array_append_val(flags, flag);
	}
}

static void set_default(const char *variable, const char *value)
{
	const char *current = g_getenv(variable);

	if (!current || !*current)
		g_setenv(variable, value, true);
}

// An empty value takes back those before it.
static char *join_values(const GPtrArray *values, const char *separator)
{
	unsigned first = values->len;

	while (first && *(const char *)values->pdata[first - 1])
		first--;
	return g_strjoinv(separator, (char **)values->pdata + first);
}

void setting_flags_export(struct settings *settings, const char *when_full)
{
	set_default("REC_OUTPUT", DEFAULT_TRACE);
	set_default("REC_FULL", when_full);
	settings_init(settings);
	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *setting = &setting_table[i];
		g_autofree char *joined =
			choices[i].values ? join_values(choices[i].values, setting->separator)
					  : NULL;
		const char *flagged = choices[i].on ? "on" : joined ?: choices[i].value;
		const char *value = flagged ? flagged : g_getenv(setting->variable);
		char problem[PROBLEM_MAX];

		if (choices[i].value && !*flagged && !strcmp(setting->name, "output"))
			fail("%s needs a path", choices[i].flag);
		if (value && *value &&
		    !settings_apply(settings, setting,
				    flagged ? choices[i].flag : setting->variable, value, problem))
			fail("%s", problem);
		if (flagged)
			g_setenv(setting->variable, flagged, true);
	}
}
