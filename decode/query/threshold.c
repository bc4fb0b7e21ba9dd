#include "query/threshold.h"

#include <math.h>

#include "common/config/settings.h"
#include "query/skipped.h"

#define FLAG "--fail-if"

// Cuts ".WORD" off the end of @subject, if it is there and a name comes before it.
static bool take_suffix(char *subject, const char *word)
{
	size_t size = strlen(subject), cut = strlen(word) + 1;

	if (size <= cut || subject[size - cut] != '.' ||
	    g_ascii_strcasecmp(subject + size - cut + 1, word))
		return false;
	subject[size - cut] = '\0';
	return true;
}

static bool take_measure(struct threshold *threshold, GError **error)
{
	for (threshold->measure = 0; threshold->measure < MEASURE_COUNT; threshold->measure++)
		if (take_suffix(threshold->name, measure_name(threshold->measure)) ||
		    take_suffix(threshold->name, measure_key(threshold->measure)))
			return true;
	return set_error(error,
			 FLAG " '%s': expected a name, a dot and one of " MEASURE_NAMES
			      " before the comparison, as in 'request.p99>2ms'",
			 threshold->text);
}

static bool parse_limit(struct threshold *threshold, const char *limit, bool logical,
			GError **error)
{
	bool counts = threshold->measure == MEASURE_CALLS;
	uint64_t amount = 0;
	char *end;

	threshold->relative = g_str_has_suffix(limit, "%");
	if (threshold->relative) {
		threshold->limit = g_ascii_strtod(limit, &end);
		if (end == limit || end[strspn(end, " ") + 1] || !isfinite(threshold->limit))
			return set_error(error,
					 FLAG " '%s': expected a percentage such as 10%%, not '%s'",
					 threshold->text, limit);
		return true;
	}
	if (counts || logical) {
		if (!g_ascii_string_to_unsigned(limit, 10, 0, UINT64_MAX, &amount, NULL))
			return set_error(
				error, FLAG " '%s': expected a plain number of %s, not '%s'",
				threshold->text,
				counts ? "calls" : "ticks, since the trace has the logical clock",
				limit);
	} else if (!parse_duration(limit, &amount)) {
		return set_error(error,
				 FLAG
				 " '%s': expected a duration with its unit, such as 2ms, not '%s'",
				 threshold->text, limit);
	}
	threshold->limit = amount;
	return true;
}

// A C++ name may hold < and >, so the comparison is the last of them.
static bool threshold_parse(struct threshold *threshold, const char *text, bool logical,
			    GError **error)
{
	const char *sign = NULL;

	for (const char *at = text; (at = strpbrk(at, "<>")); at++)
		sign = at;
	if (!sign)
		return set_error(error,
				 FLAG " '%s': expected " THRESHOLD_FORM
				      ", as in 'request.p99>2ms'; quote it, "
				      "or the shell takes the > for itself",
				 text);

	*threshold = (struct threshold){
		.text = text,
		.name = g_strstrip(g_strndup(text, (size_t)(sign - text))),
		.below = *sign == '<',
		.or_equal = sign[1] == '=',
	};
	g_autofree char *limit = g_strstrip(g_strdup(sign + 1 + threshold->or_equal));

	return take_measure(threshold, error) && parse_limit(threshold, limit, logical, error);
}

static void threshold_deinit(void *threshold)
{
	g_free(((struct threshold *)threshold)->name);
}

GArray *thresholds_parse(const struct query *query, const GPtrArray *texts, GError **error)
{
	g_autoptr(GArray) thresholds = g_array_new(false, true, sizeof(struct threshold));

	g_array_set_clear_func(thresholds, threshold_deinit);
	for (unsigned i = 0; texts && i < texts->len; i++) {
		g_array_set_size(thresholds, i + 1);

		struct threshold *threshold = &g_array_index(thresholds, struct threshold, i);

		if (!threshold_parse(threshold, texts->pdata[i], query->run->logical, error))
			return NULL;
		threshold->pattern = query_pattern(query, threshold->name, SITE_FUNCTION);
		query_hint_at_choice(query, FLAG, threshold->pattern);
	}
	return g_steal_pointer(&thresholds);
}

bool threshold_is_about(const struct threshold *threshold, const struct name *name)
{
	return name_pattern_matches(threshold->pattern, name);
}

bool threshold_is_crossed(const struct threshold *threshold, long double amount, long double base)
{
	long double limit = threshold->limit;

	if (threshold->relative) {
		amount *= 100;
		limit *= base;
	}
	if (amount == limit)
		return threshold->or_equal;
	return threshold->below == (amount < limit);
}

bool threshold_unmatched(const struct threshold *threshold, const struct run *run, GError **error)
{
	struct pool *pool = pool_create();
	g_autofree char *why = skipped_explain_pattern(skipped_list(pool, run), threshold->pattern);

	pool_destroy(pool);
	if (why)
		return set_error(error, FLAG " '%s': there is no call to check: '%s' %s",
				 threshold->text, threshold->name, why);

	g_autoptr(GPtrArray) others = g_ptr_array_new();

	EACH_POINTER (struct name, name, run->names)
		if (!threshold_is_about(threshold, name))
			g_ptr_array_add(others, name);

	g_autofree char *question = names_suggest(others, threshold->name, SITE_FUNCTION, false);

	return set_error(error, FLAG " '%s': there is no call of '%s' to check%s%s",
			 threshold->text, threshold->name, question ? "; " : "", question ?: "");
}
