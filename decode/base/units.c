#include "base/units.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/digits.h"

struct unit {
	uint64_t size;
	char suffix[8];
	size_t suffix_size;
};

#define UNIT(size, suffix)                       \
	{                                        \
		size, suffix, sizeof(suffix) - 1 \
	}

static const struct unit time_units[] = {
	UNIT(1, " ns"),
	UNIT(1000, " us"),
	UNIT(1000000, " ms"),
	UNIT(1000000000, " s"),
	UNIT(60000000000, " min"),
	UNIT(3600000000000, " h"),
	UNIT(86400000000000, " d"),
	{ 0 },
};

static const struct unit size_units[] = {
	UNIT(1, " B"),
	UNIT(1ull << 10, " KiB"),
	UNIT(1ull << 20, " MiB"),
	UNIT(1ull << 30, " GiB"),
	UNIT(1ull << 40, " TiB"),
	{ 0 },
};

struct human human_printf(const char *format, ...)
{
	struct human human;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(human.text, sizeof(human.text), format, arguments);
	va_end(arguments);
	human.size = strlen(human.text);
	return human;
}

// Writes @value / @size, rounded to three digits or to a whole number.
static char *put_quotient(char *to, uint64_t value, uint64_t size)
{
	unsigned decimals = 2;

	if (value / size >= 1000)
		return digits_put(to, value / size);
	uint64_t digits = (value * 100 + size / 2) / size;

	for (uint64_t scale = 10; digits >= 1000 && decimals; scale /= 10, decimals--)
		digits = (value * scale + size / 2) / size;
	to = digits_put(to, digits);
	if (!decimals)
		return to;
	to[0] = to[-1];
	if (decimals == 2)
		to[-1] = to[-2];
	*(to - decimals) = '.';
	return to + 1;
}

static struct human human_scaled(uint64_t value, const struct unit *unit)
{
	struct human human;

	// What would round up to the next unit is given in it.
	while (unit[1].size && value >= unit[1].size - unit[1].size / 2000)
		unit++;
	char *end = unit->size == 1 ? digits_put(human.text, value)
				    : put_quotient(human.text, value, unit->size);

	memcpy(end, unit->suffix, sizeof(unit->suffix));
	human.size = (size_t)(end - human.text) + unit->suffix_size;
	return human;
}

struct human human_time(uint64_t time, bool logical)
{
	static const struct unit ticks[] = { UNIT(1, ""), { 0 } };

	return human_scaled(time, logical ? ticks : time_units);
}

struct human human_duration(uint64_t time, bool logical)
{
	return logical ? human_amount(time, "tick") : human_time(time, false);
}

struct human human_size(uint64_t bytes)
{
	return human_scaled(bytes, size_units);
}

struct human human_count(uint64_t count)
{
	struct human human = { 0 };
	char digits[DIGITS_MAX];
	size_t size = (size_t)(digits_put(digits, count) - digits);

	for (size_t i = 0; i < size; i++) {
		if (i && (size - i) % 3 == 0)
			human.text[human.size++] = ',';
		human.text[human.size++] = digits[i];
	}
	return human;
}

struct human human_amount(uint64_t count, const char *noun)
{
	return human_printf("%s %s%s", human_count(count).text, noun, count == 1 ? "" : "s");
}

struct human human_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;

	if (part && percent < 0.05)
		return human_printf("<0.1%%");
	return human_printf("%.*f%%", percent < 99.95, percent);
}
