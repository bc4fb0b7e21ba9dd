#include "control/apply.h"

#include <stdio.h>

#include "code/hook_site.h"
#include "code/patch.h"
#include "code/trampoline.h"
#include "common/base/file.h"
#include "control/adapt.h"
#include "control/cost.h"
#include "control/mute.h"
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
	adapt_start(settings, control.mode.adaptive, forked);
	mute_start(settings, clock, forked);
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

bool control_change(const char *option, const char *value, char problem[PROBLEM_MAX])
{
	static struct settings wanted;
	const struct setting *setting = setting_find(option);
	struct choices old = *policy_choices();

	if (!setting || !setting->changes) {
		snprintf(problem, PROBLEM_MAX,
			 "\"%.100s\" cannot be changed while recording; filter, level, sample and "
			 "paused can",
			 option);
		return false;
	}
	wanted.choices = old;
	if (!settings_apply(&wanted, setting, setting->name, value, problem))
		return false;

	bool is_filter = setting->option == offsetof(struct rec_options, filter);

	if (!(is_filter ? policy_set_filter(buffer_text(&wanted.filter))
			: policy_set_choices(&wanted.choices))) {
		snprintf(problem, PROBLEM_MAX, "there is no memory for the new %s", option);
		return false;
	}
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
	return true;
}

void control_stop(bool goes_on)
{
	if (goes_on)
		functions_stop();
	// A child runs a part of the program, so it is no news if a rule is idle there.
	if (!control.forked)
		policy_warn_of_idle_rules();
}
