#include "control/apply.h"

#include <stdio.h>

#include "common/base/file.h"
#include "control/adapt.h"
#include "control/cost.h"
#include "control/mute.h"
#include "patch/hook_site.h"
#include "patch/patch.h"
#include "patch/trampoline.h"
#include "policy/subtree.h"
#include "recording/gate.h"
#include "recording/message.h"
#include "recording/registry.h"

static struct {
	struct function_mode mode;
	bool forked;
	atomic_bool running;
} control;

static void log_change(enum change_kind kind, uint64_t value, struct text text, bool requested)
{
	registry_add_change(&(struct change_entry){
		.kind = kind, .value = value, .text = text, .requested = requested });
}

static void log_filter(bool requested)
{
	AUTO_BUFFER struct buffer filter = { 0 };

	policy_put_filter(&filter);
	if (filter.size || requested)
		log_change(CHANGE_FILTER, 0, buffer_text(&filter), requested);
}

static void log_triggers(bool requested)
{
	AUTO_BUFFER struct buffer text = { 0 };

	triggers_put(&text, &policy_triggers()->list);
	if (text.size || requested)
		log_change(CHANGE_TRIGGERS, 0, buffer_text(&text), requested);
}

// Logs the choices that differ from @old.
static void log_choices(const struct choices *old, bool requested)
{
	const struct choices *now = policy_choices();

	if (now->level != old->level)
		log_change(CHANGE_LEVEL, now->level, text_of(""), requested);
	if (now->sample != old->sample || strcmp(now->sampled, old->sampled) != 0)
		log_change(CHANGE_SAMPLE, now->sample, text_of(now->sampled), requested);
	if (now->paused != old->paused)
		log_change(CHANGE_PAUSE, now->paused, text_of(""), requested);
}

static void set_gate(void)
{
	if (policy_choices()->paused)
		gate_close();
	else
		gate_open();
}

static struct function_mode function_mode(void)
{
	control.mode.hidden = policy_choices()->paused || policy_choices()->level > REC_TRACE;
	return control.mode;
}

static void set_mode(const struct settings *settings, enum clock_kind clock)
{
	if (!policy_reset(settings))
		message("there is no memory for the filter, so all is recorded");
	control.mode = (struct function_mode){
		.callers = settings->callers,
		.adaptive = settings->adaptive && clock != CLOCK_KIND_LOGICAL,
		.sched = settings->sched,
		.clock = clock,
	};
}

void control_expect(const struct settings *settings, enum clock_kind clock)
{
	set_mode(settings, clock);
	cells_set_mode(function_mode());
}

void control_start(const struct settings *settings, enum clock_kind clock, bool forked)
{
	control.forked = forked;
	if (!forked) {
		set_mode(settings, clock);
		functions_restart(function_mode());
		// After that: modules that were switched off as they were loaded must come on once.
		if (!settings->patch)
			patch_allow(false);
	}
	trampolines_log();
	log_filter(false);
	log_choices(&DEFAULT_CHOICES, false);
	cost_start(clock, control.mode.adaptive, forked);
	adapt_start(control.mode.adaptive, forked);
	mute_start(settings, clock, forked);
	log_triggers(false);
	if (adapt_times_all())
		log_change(CHANGE_TIMING, 0, text_of(""), false);
	control.running = true;
	set_gate();
}

void control_close(void)
{
	control.running = false;
	gate_close();
}

bool control_is_running(void)
{
	return control.running;
}

bool control_is_adaptive(void)
{
	const struct recording *recording = recording_get();

	return recording && recording->rings.is_adaptive && !adapt_times_all();
}

// Each of these puts one setting of @wanted in force. Return: NULL, or why it cannot.

#define NO_MEMORY "there is no memory for it"
#define NO_TIMES "that needs times, which neither REC_CLOCK=logical nor a back end gives"

static const char *change_policy(const struct settings *wanted, bool is_filter)
{
	struct choices old = *policy_choices();

	if (!(is_filter ? policy_set_filter(buffer_text(&wanted->filter))
			: policy_set_choices(&wanted->choices)))
		return NO_MEMORY;
	log_choices(&old, true);
	if (is_filter)
		log_filter(true);
	functions_change(function_mode());
	if (is_filter)
		policy_leave_subtrees();
	else
		subtree_note_change();
	// A thread inside a subtree must catch up before its thunks store any more.
	if (is_filter && functions_have_run)
		recording_close_rings();
	if (control.running)
		set_gate();
	return NULL;
}

static void judge_triggers(void)
{
	struct site_entry site;

	for (const struct function *function = function_list(); function; function = function->next)
		if (function->judged)
			function_judge_triggers(function);
	for (struct cursor cur = cursor_of(registry_entries()); cur.left;) {
		uint64_t type = cursor_varint(&cur);
		struct text bytes = cursor_text(&cur);

		if (type == ENTRY_SITE && schema_get(bytes, &site_entry_schema, &site) &&
		    site.kind == SITE_SPAN)
			policy_judge_triggers(
				&(struct subject){ .name = site.name, .site = (uint32_t)site.id });
	}
}

static const char *change_triggers(const struct settings *wanted)
{
	const struct recording *recording = recording_get();

	if (wanted->triggers.count && control.mode.clock == CLOCK_KIND_LOGICAL)
		return NO_TIMES;
	if (wanted->triggers.count && !(recording && recording->keeps))
		return "this is no flight recorder, so there is nothing to take snapshots of; "
		       "start "
		       "the program with REC_KEEP or REC_TRIGGER";
	if (!policy_set_triggers(&wanted->triggers))
		return NO_MEMORY;
	log_triggers(true);
	judge_triggers();
	mute_spare_triggers();
	adapt_restamp();
	functions_refresh();
	return NULL;
}

static const char *change_mute(const struct settings *wanted)
{
	if (wanted->mute_ns == mute_limit_ns())
		return NULL;
	if (control.mode.clock == CLOCK_KIND_LOGICAL)
		return NO_TIMES;
	log_change(CHANGE_MUTING, wanted->mute_ns, text_of(""), true);
	mute_set_limit(wanted->mute_ns);
	functions_refresh();
	return NULL;
}

// The form of the thunks and of the trace is fixed at the start, and only the adaptive one holds
// records of both kinds.
static const char *change_timing(const struct settings *wanted)
{
	if (wanted->adaptive == control_is_adaptive())
		return NULL;
	if (control.mode.clock == CLOCK_KIND_LOGICAL)
		return NO_TIMES;
	if (!control.mode.adaptive)
		return "the recording began with REC_TIMING=all; start the program with "
		       "REC_TIMING=adaptive, and it can change both ways";
	adapt_set_times_all(!wanted->adaptive);
	adapt_restamp();
	functions_refresh();
	log_change(CHANGE_TIMING, wanted->adaptive, text_of(""), true);
	return NULL;
}

static const char *change(const struct setting *setting, const struct settings *wanted)
{
	switch (setting->option) {
	case offsetof(struct rec_options, trigger):
		return change_triggers(wanted);
	case offsetof(struct rec_options, mute):
		return change_mute(wanted);
	case offsetof(struct rec_options, timing):
		return change_timing(wanted);
	default:
		return change_policy(wanted,
				     setting->option == offsetof(struct rec_options, filter));
	}
}

bool control_change(const char *option, const char *value, char problem[PROBLEM_MAX])
{
	static struct settings wanted;
	const struct setting *setting = setting_find(option);

	if (!setting || !setting->changes) {
		snprintf(problem, PROBLEM_MAX,
			 "\"%.100s\" cannot be changed while recording; filter, level, sample, "
			 "paused, trigger, mute and timing can",
			 option);
		return false;
	}
	wanted.choices = *policy_choices();
	if (!settings_apply(&wanted, setting, setting->name, value, problem))
		return false;

	const char *obstacle = change(setting, &wanted);

	if (obstacle)
		snprintf(problem, PROBLEM_MAX, "cannot change \"%s\": %s", option, obstacle);
	return !obstacle;
}

void control_stop(bool goes_on)
{
	if (goes_on)
		functions_stop();
	// A child runs a part of the program, so it is no news if a rule is idle there.
	if (!control.forked)
		policy_warn_of_idle_rules();
}
