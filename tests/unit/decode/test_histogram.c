#include <criterion/criterion.h>
#include <glib.h>

#include "model/histogram.h"

static int compare_values(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

Test(histogram, quantiles_are_within_one_percent_at_every_magnitude)
{
	enum {
		COUNT = 20000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	g_autofree uint64_t *values = g_new(uint64_t, COUNT);
	struct histogram histogram = { 0 };

	for (size_t i = 0; i < COUNT; i++) {
		values[i] = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
		values[i] >>= g_rand_int_range(random, 0, 64);
		histogram_add(&histogram, values[i], 1);
	}
	qsort(values, COUNT, sizeof(*values), compare_values);
	for (unsigned per_mille = 1; per_mille <= 1000; per_mille++) {
		uint64_t exact = values[COUNT / 1000 * per_mille - 1];
		uint64_t found = histogram_quantile(&histogram, per_mille);

		cr_assert_leq(max_u64(exact, found) - min_u64(exact, found), exact / 100, "at %u",
			      per_mille);
	}
	histogram_deinit(&histogram);
}

Test(histogram, one_slow_call_in_a_thousand_lies_past_p999)
{
	struct histogram histogram = { 0 };

	for (int i = 0; i < 999; i++)
		histogram_add(&histogram, 0, 1);
	histogram_add(&histogram, 100, 1);
	cr_expect_eq(histogram_quantile(&histogram, 999), 0);
	histogram_add(&histogram, 100, 1);
	cr_expect_eq(histogram_quantile(&histogram, 999), 100);
	cr_expect_leq(histogram.size, 4, "two buckets take only a few words");
	histogram_deinit(&histogram);
}
