#include "emit/always_timed.h"

#include "patch/fill.h"
#include "patch/patch.h"
#include "recording/recording.h"
#include "recording/registry.h"

// Return: NULL if @function can lose its times, or could if the recording were adaptive.
static const char *find_obstacle(const struct function *function, bool is_adaptive)
{
	if (function_has_bare_form(function))
		return NULL;
	if (function_thunks(function))
		return is_adaptive ? "the code was patched for an earlier recording, which was not "
				     "adaptive"
				   : NULL;
	return patch_possible() ? "the code was not patched, as under a debugger or strace"
				: "patching is off (REC_PATCH=off), or the system refuses it";
}

void always_timed_check(void)
{
	static uint64_t told_in;
	const struct recording *recording = recording_get();
	const struct function *function = function_list();

	if (!recording || told_in == recording->number || !function || !function->judged ||
	    !function_reached_site(function) || recording->rings.clock == CLOCK_KIND_LOGICAL)
		return;

	const char *obstacle = find_obstacle(function, recording->rings.is_adaptive);

	if (!obstacle)
		return;
	told_in = recording->number;
	registry_add_change(
		&(struct change_entry){ .kind = CHANGE_ALWAYS_TIMED, .text = text_of(obstacle) });
}
