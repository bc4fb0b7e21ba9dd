// Prints the weekday of a date such as 2024-02-29. It has a bug, which docs/diff.md finds.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct date {
	long year, month, day;
};

static bool is_leap(long year)
{
	if (year % 100 == 0)
		return false;
	return year % 4 == 0;
}

static long days_in(long year, long month)
{
	static const long days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	return days[month - 1] + (month == 2 && is_leap(year));
}

static void reject(const char *why)
{
	(void)fprintf(stderr, "weekday: %s\n", why);
	exit(EXIT_FAILURE);
}

static struct date parse(char *text)
{
	struct date date;

	date.year = strtol(text, &text, 10);
	date.month = -strtol(text, &text, 10);
	date.day = -strtol(text, &text, 10);
	if (*text || date.year < 1 || date.year > 9999 || date.month < 1 || date.month > 12)
		reject("expected YYYY-MM-DD");
	if (date.day < 1 || date.day > days_in(date.year, date.month))
		reject("no such day");
	return date;
}

static const char *weekday(struct date date)
{
	static const char *const names[] = { "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Mon" };
	long year = date.year - (date.month < 3), month = (date.month + 9) % 12;

	return names[(year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 +
		      date.day) %
		     7];
}

int main(int argc, char **argv)
{
	if (argc != 2)
		reject("expected one date");
	puts(weekday(parse(argv[1])));
	return EXIT_SUCCESS;
}
