#include "analyze/checks.h"

#include "cli/extent.h"
#include "cli/message.h"
#include "cli/threshold.h"
#include "cli/units.h"

GArray *checks_parse(const GPtrArray *texts, const struct run *run)
{
	GArray *checks = thresholds_parse(texts, run->logical);

	for (unsigned i = 0; i < checks->len; i++)
		if (g_array_index(checks, struct threshold, i).relative)
			fail("--fail-if '%s': a percentage needs a run to compare with; see "
			     "`rectrace diff`",
			     g_array_index(checks, struct threshold, i).text);
	return checks;
}

// Return: whether the limit is crossed.
static bool judge(const struct threshold *check, const struct profile *profile, const char *remark)
{
	const struct run *run = profile->run;
	bool found = false, crossed = false;

	for (unsigned i = 0; i < run->names->len; i++) {
		const struct name *name = run->names->pdata[i];
		const struct tally *tally = &profile->tallies[i];

		if (!tally_is_used(tally) || !tally_knows(tally, check->measure) ||
		    !threshold_is_about(check, name))
			continue;
		uint64_t amount = tally_measure(tally, check->measure);

		found = true;
		if (!threshold_is_crossed(check, amount, 0))
			continue;
		crossed = true;
		say("failed: '%s': %s.%s is %s%s", check->text, name->text,
		    measure_name(check->measure),
		    check->measure == MEASURE_CALLS ? human_count(amount).text
						    : human_duration(amount, run->logical).text,
		    remark);
	}
	if (!found)
		threshold_fail_unmatched(check, run);
	if (!crossed)
		say("passed: '%s' does not hold%s", check->text, remark);
	return crossed;
}

enum status checks_judge(const GArray *checks, const struct query *query,
			 const struct profile *profile)
{
	g_autofree char *extent = query_extent(query);
	g_autofree char *remark =
		extent ? g_strdup_printf(" (not all traffic: %s)", extent) : g_strdup("");
	bool crossed = false;

	for (unsigned i = 0; i < checks->len; i++)
		crossed |= judge(&g_array_index(checks, struct threshold, i), profile, remark);
	return crossed ? STATUS_DIFFERENT : STATUS_DONE;
}
