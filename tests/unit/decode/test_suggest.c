#include <criterion/criterion.h>

#include "base/suggest.h"

static const char *nearest(const char *typed)
{
	struct suggestion suggestion = { .typed = typed };

	suggestion_offer(&suggestion, "record");
	suggestion_offer(&suggestion, "report");
	suggestion_offer(&suggestion, "tree");
	return suggestion.best;
}

Test(suggest, slips_find_the_nearest_word)
{
	cr_expect_str_eq(nearest("tere"), "tree");
	cr_expect_str_eq(nearest("reprot"), "report");
	cr_expect_str_eq(nearest("rec"), "record");
}

Test(suggest, an_unrelated_word_finds_nothing)
{
	cr_expect_null(nearest("banana"));
}
