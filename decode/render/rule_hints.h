// What a user probably meant by a name that the recorder matched to nothing.
#pragma once

#include <glib.h>

#include "common/config/triggers.h"

struct rule_hints {
	struct query *query;
	const GPtrArray *names; // NULL until they are needed
};

// Each warns if a name is near that of a span, or of a function in the run's modules.

// @setting is as in "the trigger". @glob may be empty.
void hint_at_setting(struct rule_hints *hints, const char *setting, const char *glob);

void hint_at_filter(struct rule_hints *hints);

// These warn of each trigger that matches no recorded name, whether or not another is near: of
// those in @list, which the program that records to @path has, or of all that the run has had.
void hint_at_live_triggers(const char *path, const struct trigger_list *list);
void hint_at_past_triggers(struct rule_hints *hints);
