#include "common/config/words.h"

#include <strings.h>

struct unit {
	const char *name;
	uint64_t factor;
};

static bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

bool is_word(const char *text, const char *word)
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

bool parse_count(const char *text, uint64_t *count)
{
	static const struct unit none[] = { { "", 1 }, { NULL, 0 } };

	return !strchr(text, '.') && parse_quantity(text, none, count) && *count;
}

bool copy_trimmed(char to[CHOICE_NAME_MAX], const char *start, const char *end)
{
	while (start < end && is_blank(*start))
		start++;
	while (start < end && is_blank(end[-1]))
		end--;
	return text_copy(to, CHOICE_NAME_MAX, (struct text){ start, (size_t)(end - start) }) && *to;
}
