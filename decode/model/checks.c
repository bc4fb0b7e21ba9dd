#include "model/checks.h"

#include "base/units.h"
#include "query/caveats.h"
#include "query/extent.h"
#include "query/threshold.h"
#include "render/message.h"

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

// Why a run may lack calls. Either is NULL if it does not apply.
struct gaps {
	const char *lost;     // calls of any length may be the missing ones
	const char *left_out; // on purpose, so the rest still has a mean and percentiles
};

// Why the calls that are missing could reverse the outcome, or NULL if they could not.
static const char *find_doubt(const struct threshold *check, const struct name *name, bool crossed,
			      const struct gaps *gaps)
{
	const char *lost = name->muted ? "it was muted; record with REC_MUTE=off" : gaps->lost;
	bool is_above = crossed != check->below;

	if (check->measure > MEASURE_MIN && check->measure < MEASURE_MAX)
		return lost;
	// More calls can only lower the minimum, and only raise the rest.
	if (is_above != (check->measure == MEASURE_MIN))
		return NULL;
	return lost ? lost : gaps->left_out;
}

static enum status judge(const struct threshold *check, const struct profile *profile,
			 const struct gaps *gaps, const char *remark)
{
	const struct run *run = profile->run;
	const struct name *doubted = NULL;
	const char *reason = NULL;
	bool found = false, failed = false;

	EACH_POINTER (const struct name, name, run->names) {
		const struct tally *tally = &profile->tallies[name->index];

		if (!tally_is_used(tally) || !tally_knows(tally, check->measure) ||
		    !threshold_is_about(check, name))
			continue;
		uint64_t amount = tally_measure(tally, check->measure);
		bool crossed = threshold_is_crossed(check, amount, 0);
		const char *doubt = find_doubt(check, name, crossed, gaps);

		found = true;
		if (doubt) {
			doubted = name;
			reason = doubt;
		}
		if (doubt || !crossed)
			continue;
		failed = true;
		say("failed: '%s': %s.%s is %s%s", check->text, name->text,
		    measure_name(check->measure),
		    check->measure == MEASURE_CALLS ? human_count(amount).text
						    : human_duration(amount, run->logical).text,
		    remark);
	}
	if (!found)
		threshold_fail_unmatched(check, run);
	if (failed)
		return STATUS_DIFFERENT;
	if (doubted) {
		say("cannot tell: '%s': calls of %s may be missing: %s", check->text, doubted->text,
		    reason);
		return STATUS_ERROR;
	}
	say("passed: '%s' does not hold%s", check->text, remark);
	return STATUS_DONE;
}

enum status checks_judge(const GArray *checks, const struct query *query,
			 const struct profile *profile)
{
	g_autofree char *extent = query_extent(query);
	g_autofree char *remark =
		extent ? g_strdup_printf(" (not all traffic: %s)", extent) : g_strdup("");
	g_autofree char *left_out = run_extent(query->run);
	g_autoptr(GPtrArray) losses = caveats_create();
	enum status status = STATUS_DONE;

	caveats_add_losses(losses, query, "the trace");

	const struct gaps gaps = { losses->len ? losses->pdata[0] : NULL, left_out };

	for (unsigned i = 0; i < checks->len; i++) {
		enum status outcome =
			judge(&g_array_index(checks, struct threshold, i), profile, &gaps, remark);

		if (outcome != STATUS_DONE && status != STATUS_DIFFERENT)
			status = outcome;
	}
	return status;
}
