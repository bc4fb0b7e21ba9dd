#include "model/checks.h"

#include "query/caveats.h"
#include "query/extent.h"
#include "query/threshold.h"

GArray *checks_parse(const struct query *query, const GPtrArray *texts, GError **error)
{
	g_autoptr(GArray) checks = thresholds_parse(query, texts, error);

	if (!checks)
		return NULL;
	EACH_ELEMENT (const struct threshold, check, checks) {
		if (check->relative) {
			set_error(error,
				  "--fail-if '%s': a percentage needs a run to compare with; see "
				  "`rectrace diff`",
				  check->text);
			return NULL;
		}
	}
	return g_steal_pointer(&checks);
}

struct judging {
	const struct profile *profile;
	// Why the run may lack calls. Either is NULL if it does not apply.
	const char *lost;     // by accident, so the missing calls may have had any length
	const char *left_out; // on purpose, so the rest still have the true mean and percentiles
	const char *remark;   // follows an outcome
	GPtrArray *outcomes;
	bool unmatched; // the last check matched no call
};

#define add_outcome(judging, ...) g_ptr_array_add((judging)->outcomes, g_strdup_printf(__VA_ARGS__))

// Why the calls that are missing could reverse the outcome, or NULL if they could not.
static const char *find_caveat(const struct threshold *check, const struct name *name, bool crossed,
			       const struct judging *judging)
{
	const char *lost = name->muted ? "it was muted; record with REC_MUTE=off" : judging->lost;
	bool is_above = crossed != check->below;

	if (check->measure > MEASURE_MIN && check->measure < MEASURE_MAX)
		return lost;
	// More calls can only lower the minimum, and only raise the rest.
	if (is_above != (check->measure == MEASURE_MIN))
		return NULL;
	return lost ? lost : judging->left_out;
}

static enum status judge(const struct threshold *check, struct judging *judging)
{
	const struct profile *profile = judging->profile;
	const struct run *run = profile->run;
	g_autofree char *doubt = NULL;
	bool failed = false;

	judging->unmatched = true;
	EACH_POINTER (const struct name, name, run->names) {
		const struct tally *tally = &profile->tallies[name->index];

		if (!tally_is_used(tally) || !tally_knows(tally, check->measure) ||
		    !threshold_is_about(check, name))
			continue;
		uint64_t amount = tally_measure(tally, check->measure);
		bool crossed = threshold_is_crossed(check, amount, 0);
		const char *caveat = find_caveat(check, name, crossed, judging);
		uint32_t estimates = estimate_flags(name, tally->flags);
		struct human figure = check->measure == MEASURE_CALLS
					      ? human_count(amount)
					      : human_duration(amount, run->logical);

		judging->unmatched = false;
		if (measure_is_estimated(check->measure, estimates)) {
			g_free(doubt);
			doubt = g_strdup_printf("%s.%s is %s, but that is an estimate: %s",
						name->shown, measure_name(check->measure),
						figure.text, estimate_reason(estimates));
		} else if (caveat) {
			g_free(doubt);
			doubt = g_strdup_printf("calls of %s may be missing: %s", name->shown,
						caveat);
		} else if (crossed) {
			failed = true;
			add_outcome(judging, "failed: '%s': %s.%s is %s%s", check->text,
				    name->shown, measure_name(check->measure), figure.text,
				    judging->remark);
		}
	}
	if (judging->unmatched)
		return STATUS_ERROR;
	if (failed)
		return STATUS_DIFFERENT;
	if (doubt) {
		add_outcome(judging, "cannot tell: '%s': %s", check->text, doubt);
		return STATUS_ERROR;
	}
	add_outcome(judging, "passed: '%s' does not hold%s", check->text, judging->remark);
	return STATUS_DONE;
}

enum status checks_judge(const struct query *query, const GArray *checks,
			 const struct profile *profile, GPtrArray *outcomes, GError **error)
{
	g_autofree char *extent = query_extent(query);
	g_autofree char *remark =
		extent ? g_strdup_printf(" (not all traffic: %s)", extent) : g_strdup("");
	g_autofree char *left_out = run_extent(query->run);
	g_autoptr(GPtrArray) losses = sentences_create();
	enum status status = STATUS_DONE;

	caveats_add_losses(losses, query, "the trace");

	struct judging judging = { profile, losses->pdata[0], left_out, remark, outcomes };

	EACH_ELEMENT (const struct threshold, check, checks) {
		enum status outcome = judge(check, &judging);

		if (judging.unmatched) {
			threshold_unmatched(check, query->run, error);
			return STATUS_ERROR;
		}
		if (outcome != STATUS_DONE && status != STATUS_DIFFERENT)
			status = outcome;
	}
	return status;
}
