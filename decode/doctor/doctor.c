// rectrace doctor: how well this machine can record, with the settings in the environment.
#include "base/each.h"
#include "cli/command.h"
#include "doctor/finding.h"
#include "render/json.h"
#include "render/message.h"

static bool as_json;

static const struct flag doctor_flags[] = {
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print JSON" },
	{ 0 },
};

static void check_settings(GPtrArray *findings, struct settings *settings)
{
	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *row = &setting_table[i];
		const char *value = g_getenv(row->variable);
		char problem[PROBLEM_MAX];
		struct settings trial;

		// A bad value may change the settings in part, so it is tried on a copy first.
		settings_init(&trial);
		if (value && *value && !settings_apply(&trial, row, row->variable, value, problem))
			finding_advise(findings_add(findings, "settings", "%s", problem),
				       "programs record nothing until it is corrected or unset");
		else if (value && *value)
			settings_apply(settings, row, row->variable, value, problem);
		settings_deinit(&trial);
	}
}

static void check_spelling(GPtrArray *findings)
{
	g_auto(GStrv) entries = g_get_environ();
	char problem[PROBLEM_MAX];

	for (char **entry = entries; *entry; entry++)
		if (settings_find_slip(*entry, problem))
			finding_advise(findings_add(findings, "settings", "%s", problem),
				       "correct it or unset it");
}

static void put_text(struct out *out, const GPtrArray *findings)
{
	EACH_POINTER (const struct finding, finding, findings) {
		out_styled(out, finding->remedy ? STYLE_YELLOW : STYLE_DIM, "%-6s",
			   finding->remedy ? "warn" : "ok");
		out_styled(out, STYLE_BOLD, "%-12s", finding->check);
		out_safe(out, "%s\n", finding->text);
		if (finding->remedy)
			out_safe(out, "%18s%s\n", "", finding->remedy);
	}
}

static void put_json(struct out *out, const GPtrArray *findings)
{
	struct json json = { out };

	json_open(&json, NULL, '{');
	json_open(&json, "checks", '[');
	EACH_POINTER (const struct finding, finding, findings) {
		json_open(&json, NULL, '{');
		json_string(&json, "check", finding->check);
		json_string(&json, "finding", finding->text);
		json_string(&json, "remedy", finding->remedy);
		json_close(&json, '}');
	}
	json_close_list(&json);
}

static enum status doctor_run(char **operands)
{
	if (*operands)
		fail("doctor examines this machine, not a file; did you mean `rectrace info %s`?",
		     *operands);
	g_autoptr(GPtrArray) findings = findings_create();
	struct settings settings;

	settings_init(&settings);
	check_spelling(findings);
	check_settings(findings, &settings);
	check_recording(findings, &settings);
	check_rings(findings, &settings);
	settings_deinit(&settings);

	g_autoptr(out_t) out = out_open(NULL);

	(as_json ? put_json : put_text)(out, findings);
	return STATUS_DONE;
}

COMMAND(doctor, .operands = "", .summary = "Check how well this machine can record",
	.details = "Records a short trial, and reports the clock and why it was chosen, its "
		   "resolution, the cost of a probe, the room for rings and any leftover rings, "
		   "with a remedy for each problem. It goes by the REC_ variables that are set.",
	.flags = FLAG_TABLES(doctor_flags),
	.examples = EXAMPLES({ "doctor",
			       "Check a new machine or container before relying on it." }),
	.run = doctor_run);
