#include "format/settings.h"

#include <librec.h>
#include <stdio.h>
#include <strings.h>

#include "format/filter.h"

struct unit {
	const char *name;
	uint64_t factor;
};

static bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

// Whether @text is @word, in any case and between any blanks.
static bool is_word(const char *text, const char *word)
{
	size_t size = strlen(word);

	while (is_blank(*text))
		text++;
	if (strncasecmp(text, word, size) != 0)
		return false;
	for (text += size; is_blank(*text);)
		text++;
	return !*text;
}

// A decimal number and one of @units. Not strtod(): that depends on the program's locale.
static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result)
{
	__extension__ unsigned __int128 digits = 0, divisor = 1;
	bool point = false;
	int count = 0;

	while (is_blank(*text))
		text++;
	for (; (*text >= '0' && *text <= '9') || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		digits = digits * 10 + (unsigned)(*text - '0');
		divisor *= point ? 10 : 1;
		if (++count > 20)
			return false;
	}
	for (; count && units->name; units++) {
		if (!is_word(text, units->name))
			continue;
		digits = digits * units->factor / divisor;
		*result = (uint64_t)digits;
		return digits <= INT64_MAX;
	}
	return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },          { "b", 1 },        { "k", 1 << 10 },   { "kb", 1 << 10 },
		{ "kib", 1 << 10 }, { "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 },
		{ "g", 1 << 30 },   { "gb", 1 << 30 }, { "gib", 1 << 30 }, { NULL, 0 },
	};

	return parse_quantity(text, units, bytes);
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "\xc2\xb5s", 1000 }, // the micro sign
		{ "\xce\xbcs", 1000 }, // mu
		{ "ms", 1000000 },
		{ "s", 1000000000 },
		{ "min", 60000000000 },
		{ "h", 3600000000000 },
		{ "d", 86400000000000 },
		{ NULL, 0 },
	};

	*ns = 0;
	return is_word(text, "0") || parse_quantity(text, units, ns);
}

static const char *parse_path(char path[PATH_MAX], const char *value)
{
	return text_copy(path, PATH_MAX, text_of(value)) ? NULL : "a path of under 4096 bytes";
}

static const char *parse_output(struct settings *settings, const char *value)
{
	return parse_path(settings->output, value);
}

static const char *parse_ring_dir(struct settings *settings, const char *value)
{
	return parse_path(settings->ring_dir, value);
}

static const char *parse_clock(struct settings *settings, const char *value)
{
	if (is_word(value, "auto"))
		settings->clock = CLOCK_CHOICE_AUTO;
	else if (is_word(value, "monotonic"))
		settings->clock = CLOCK_CHOICE_MONOTONIC;
	else if (is_word(value, "logical"))
		settings->clock = CLOCK_CHOICE_LOGICAL;
	else
		return "auto, monotonic or logical";
	return NULL;
}

static const char *parse_full(struct settings *settings, const char *value)
{
	settings->wait = is_word(value, "wait");
	return settings->wait || is_word(value, "drop") ? NULL : "drop or wait";
}

static const char *parse_ring(struct settings *settings, const char *value)
{
	if (parse_size(value, &settings->ring_size) && settings->ring_size >= RING_SIZE_MIN &&
	    settings->ring_size <= RING_SIZE_MAX)
		return NULL;
	return "a size from 64K to 16G, such as 8M";
}

static const char *parse_filter(struct settings *settings, const char *value)
{
	return filter_parse(&settings->filter, value);
}

static const char *parse_mute(struct settings *settings, const char *value)
{
	settings->mute_ns = is_word(value, "auto") ? MUTE_AUTO_NS : 0;
	if (settings->mute_ns || is_word(value, "off") || parse_duration(value, &settings->mute_ns))
		return NULL;
	return "auto, off or a duration such as 500ns";
}

static const char *parse_callers(struct settings *settings, const char *value)
{
	settings->callers = is_word(value, "on") || is_word(value, "1");
	return settings->callers || is_word(value, "off") || is_word(value, "0") ? NULL
										 : "on or off";
}

#define SETTING(member, variable, argument, help)                                        \
	{                                                                                \
#member, variable, argument, help, offsetof(struct rec_options, member), \
			parse_##member                                                   \
	}

const struct setting setting_table[] = {
	SETTING(output, "REC_OUTPUT", "PATH",
		"the trace; %p is the pid, %t the start time (default " DEFAULT_TRACE ")"),
	SETTING(clock, "REC_CLOCK", "auto|monotonic|logical",
		"the processor's counter if it can be trusted, the kernel's clock, or none"),
	SETTING(full, "REC_FULL", "drop|wait", "on a full ring, count the loss or lose nothing"),
	SETTING(ring, "REC_RING", "SIZE",
		"the most that each thread's ring grows to (default 32M)"),
	SETTING(ring_dir, "REC_RING_DIR", "DIR",
		"where the rings live; a relative path starts beside the trace (default /dev/shm)"),
	SETTING(filter, "REC_FILTER", "RULES|@FILE",
		"what to record, as in 'parse/**,-gc*,-file:lex.c'; the last match wins"),
	SETTING(mute, "REC_MUTE", "auto|off|DURATION",
		"stop recording hot functions that take less than this; auto is 1us"),
	SETTING(callers, "REC_CALLERS", NULL, "record where each function was called from"),
};
const size_t setting_count = ARRAY_SIZE(setting_table);

void settings_init(struct settings *settings)
{
	*settings = (struct settings){ .output = DEFAULT_TRACE, .ring_size = RING_SIZE_DEFAULT };
}

void settings_deinit(struct settings *settings)
{
	buffer_deinit(&settings->filter);
}

bool settings_apply(struct settings *settings, const struct setting *setting, const char *label,
		    const char *value, char problem[PROBLEM_MAX])
{
	const char *expected = setting->parse(settings, value);

	if (expected)
		snprintf(problem, PROBLEM_MAX, "%s is \"%.100s\", but must be %s", label, value,
			 expected);
	return !expected;
}
