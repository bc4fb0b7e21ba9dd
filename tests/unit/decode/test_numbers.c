#include <criterion/criterion.h>
#include <glib.h>
#include <inttypes.h>

#include "base/digits.h"
#include "base/units.h"

static void check_digits(uint64_t value)
{
	static struct digits_series series;
	char expected[DIGITS_MAX + 1], found[DIGITS_MAX + 1];

	g_snprintf(expected, sizeof(expected), "%" PRIu64, value);
	*digits_put(found, value) = '\0';
	if (strcmp(found, expected) != 0)
		cr_assert_fail("%s came out as %s", expected, found);
	*digits_put_next(&series, found, value) = '\0';
	if (strcmp(found, expected) != 0)
		cr_assert_fail("%s came out of a series as %s", expected, found);
}

static void expect_text(struct human human, const char *expected)
{
	cr_expect_str_eq(human.text, expected);
	cr_expect_eq(human.size, strlen(expected));
}

Test(numbers, digits_equal_those_of_printf)
{
	for (uint64_t value = 0; value < 10000; value++)
		check_digits(value * 10001);
	for (uint64_t power = 1, i = 0; i < DIGITS_MAX; power *= 10, i++) {
		check_digits(power - 1);
		check_digits(power);
	}
	for (uint64_t step = 0; step < 25000; step++)
		check_digits(UINT64_MAX - step);
	for (uint64_t value = 99985000; value < 100015000; value++)
		check_digits(value);
	check_digits(UINT64_MAX);
	check_digits(0);
}

Test(numbers, times_have_three_digits_and_round_into_the_next_unit)
{
	expect_text(human_time(999, false), "999 ns");
	expect_text(human_time(1005, false), "1.01 us");
	expect_text(human_time(9996, false), "10.0 us");
	expect_text(human_time(999499, false), "999 us");
	expect_text(human_time(999500, false), "1.00 ms");
	expect_text(human_time(90000000000, false), "1.50 min");
	expect_text(human_time(UINT64_MAX, false), "213503 d");
}

Test(numbers, ticks_are_exact)
{
	expect_text(human_time(1234567, true), "1234567");
	expect_text(human_duration(1, true), "1 tick");
}

Test(numbers, counts_sizes_and_shares_read_easily)
{
	expect_text(human_count(1234567), "1,234,567");
	expect_text(human_amount(100, "call"), "100 calls");
	expect_text(human_size(1536), "1.50 KiB");
	expect_text(human_share(1, 8), "12.5%");
	expect_text(human_share(1, 1000000), "<0.1%");
	expect_text(human_share(5, 5), "100%");
}
